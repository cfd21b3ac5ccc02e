//! Where `best_fit` and `least_fragmenting` put a job.

use serde_json::{Value, from_value, json};
use uuid::Uuid;

use crate::placement::{
    AmountRange, FamilyId, NextJob,
    tests::harness::{
        pool::{Pool, pool},
        specs,
    },
};

fn machine(cpu: u32, gpus: usize) -> Value {
    let units = Vec::from_iter((0..gpus).map(|unit| unit.to_string()));
    json!({"slots": 1_000, "resources": {"cpu": cpu}, "devices": {"gpu": units}})
}

fn with(mut spec: Value, field: &str, value: Value) -> Value {
    spec[field] = value;
    spec
}

fn packed<const N: usize>(strategy: &str, workers: [(&str, Value); N]) -> Pool {
    let mut pool = pool(workers);
    pool.queue("default", json!({"strategy": strategy}));
    pool.queue("paused", json!({"paused": true}));
    pool
}

fn asking(resources: Value) -> Value {
    json!({"resources": resources})
}

/// Enqueues a job that the pool sees but does not start.
fn show(pool: &mut Pool, spec: Value) {
    pool.enqueue(with(spec, "queue", json!("paused")));
}

/// The worker and the units that a job gets.
fn place(pool: &mut Pool, spec: Value) -> String {
    pool.enqueue(spec);
    let placed = pool.round().placements.remove(0);
    let units = Vec::from_iter(placed.devices.into_values().flatten());
    format!("{} {}", pool.database.worker(placed.worker).name, units.join(","))
}

#[test]
fn best_fit_weighs_cpu_and_devices_by_the_most_that_a_worker_has() {
    let fleet = || [("a", machine(12, 3)), ("b", machine(40, 1)), ("c", machine(20, 2))];
    let job = || asking(json!({"cpu": 2, "gpu": 1}));
    // 10/40 + 2/3, 38/40 and 18/40 + 1/3.
    let mut pool = packed("best_fit", fleet());
    assert_eq!(place(&mut pool, job()), "c 0");

    // A larger worker makes a core count for less: 10/400 + 2/3, 38/400 and 16/400.
    pool.finish_all("c");
    pool.worker("d", machine(400, 1));
    assert_eq!(place(&mut pool, job()), "b 0");
}

#[test]
fn best_fit_leaves_equal_sums_to_names() {
    // Thirds, which no rounding keeps equal.
    for (first, second) in [(machine(1, 2), machine(3, 0)), (machine(3, 0), machine(1, 2))] {
        let mut pool = packed("best_fit", [("a", first), ("b", second), ("c", machine(3, 3))]);
        assert_eq!(place(&mut pool, json!({})), "a ");
    }
}

#[test]
fn scores_come_before_either_strategy() {
    for strategy in ["best_fit", "least_fragmenting"] {
        let mut pool =
            packed(strategy, [("a", machine(1, 1)), ("b", with(machine(8, 8), "labels", json!({"near": "1"})))]);
        assert_eq!(place(&mut pool, json!({"resources": {"gpu": 1}, "prefers": {"near exists": 1}})), "b 0");
    }
}

#[test]
fn without_requests_for_devices_least_fragmenting_is_best_fit() {
    let mut pool = packed("least_fragmenting", [("a", machine(8, 0)), ("b", machine(3, 0)), ("c", machine(4, 0))]);
    pool.enqueue_many(4, asking(json!({"cpu": 2})));
    assert_eq!(pool.workers_taken().concat(), "bcca");
}

#[test]
fn a_job_leaves_a_gpu_the_cpu_that_running_jobs_show_it_to_need() {
    for (strategy, expected) in [("best_fit", "a "), ("least_fragmenting", "b ")] {
        let mut pool = packed(strategy, [("a", machine(8, 1)), ("b", machine(32, 1)), ("c", machine(8, 1))]);
        pool.run(json!({"resources": {"cpu": 8, "gpu": 1}, "sticky_worker": "c"}));
        assert_eq!(place(&mut pool, asking(json!({"cpu": 4}))), expected, "{strategy}");

        // It is forgotten with the job.
        pool.finish_all("b");
        pool.finish_all("c");
        assert_eq!(place(&mut pool, asking(json!({"cpu": 4}))), "a ", "{strategy}");
    }
}

#[test]
fn the_unit_is_the_one_whose_rest_waiting_jobs_can_use() {
    for (strategy, expected) in [("best_fit", "a 0"), ("least_fragmenting", "a 1")] {
        let mut pool = packed(strategy, [("a", machine(8, 2))]);
        pool.run(asking(json!({"gpu": 0.5})));
        show(&mut pool, asking(json!({"gpu": 0.5})));
        pool.run(asking(json!({"gpu": 0.5})));
        pool.run(asking(json!({"gpu": 0.3})));
        pool.finish_one("a");
        // 0.5 and 0.7 are free, and 0.2 of the second leaves room for two halves.
        assert_eq!(place(&mut pool, asking(json!({"gpu": 0.2}))), expected, "{strategy}");
    }
}

#[test]
fn a_job_that_could_run_anywhere_spares_the_workers_that_others_require() {
    let of_model = |model: &str, gpus| with(machine(8, gpus), "labels", json!({"model": model}));
    for (strategy, expected) in [("best_fit", "a 1"), ("least_fragmenting", "b 0")] {
        let mut pool = packed(strategy, [("a", of_model("rare", 2)), ("b", of_model("common", 2))]);
        pool.run(json!({"resources": {"gpu": 1}, "requires": ["model in rare"]}));
        assert_eq!(place(&mut pool, asking(json!({"gpu": 1}))), expected, "{strategy}");
    }
}

#[test]
fn a_share_by_memory_spares_the_only_unit_that_a_large_one_fits() {
    let mut pool = packed("least_fragmenting", [("a", with(machine(8, 2), "device_memory", json!({"gpu": [72, 24]})))]);
    show(&mut pool, asking(json!({"gpu.memory": 70})));
    assert_eq!(place(&mut pool, asking(json!({"gpu.memory": 8}))), "a 1");
}

#[test]
fn a_job_leaves_one_device_the_other_that_its_jobs_need() {
    let both = |nics: &[&str]| json!({"slots": 9, "devices": {"gpu": ["0"], "nic": nics}});
    for (strategy, expected) in [("best_fit", "a x"), ("least_fragmenting", "b x")] {
        let mut pool = packed(strategy, [("a", both(&["x"])), ("b", both(&["x", "y"]))]);
        show(&mut pool, asking(json!({"gpu": 1, "nic": 1})));
        assert_eq!(place(&mut pool, asking(json!({"nic": 1}))), expected, "{strategy}");
    }
}

#[test]
fn a_sample_of_many_running_jobs_has_a_kind_that_is_rare_but_large() {
    let mut pool = packed("least_fragmenting", [("a", machine(8, 8)), ("b", machine(32, 8)), ("c", machine(8, 58))]);
    pool.enqueue_many(200, json!({"resources": {"gpu": 0.25}, "sticky_worker": "c"}));
    pool.enqueue(json!({"resources": {"gpu": 8, "cpu": 8}, "sticky_worker": "c"}));
    assert_eq!(pool.jobs_taken().len(), 201);
    assert_eq!(place(&mut pool, asking(json!({"cpu": 1}))), "b ");
}

#[test]
fn the_plan_does_not_depend_on_how_far_a_family_has_been_read() {
    let mut pool = packed("least_fragmenting", [("a", machine(16, 1)), ("b", machine(32, 1))]);
    pool.enqueue(asking(json!({"cpu": 0.5})));
    // Beside that job, worker `a` has room for the least of the family and for its second job, but not for its first.
    let family = |cpu: f64| specs::class(&json!({"queue": "paused", "resources": {"cpu": cpu, "gpu": 1}}));
    let class = |number: u128| Uuid::from_u128(0xa << 124 | number).into();
    let mut plans = Vec::new();
    for cpus in [[15.9, 15.2], [15.2, 15.9]] {
        for known in 0..=2 {
            let mut state = pool.restarted();
            for (number, &cpu) in cpus.iter().enumerate().take(known) {
                state.put_class(class(1 + number as u128), family(cpu));
                let item = from_value(json!({"job": 10 + number, "ready_at": 0})).unwrap();
                state.extend(class(1 + number as u128), vec![item], false);
            }
            let next = cpus.get(known).map(|&cpu| NextJob {
                class: class(1 + known as u128),
                job: (10 + known as i64).into(),
                ready_at: 0,
                spec: family(cpu),
                amounts: Some(AmountRange {
                    least: family(15.001).shape.resources,
                    most: family(16.0).shape.resources,
                }),
            });
            state.advance_family(FamilyId::of(class(1)), known, next);
            plans.push(pool.database.worker(state.plan(0, 0).placements[0].worker).name.clone());
        }
    }
    assert_eq!(plans.concat(), "bbbaaa");
}

#[test]
fn only_a_pool_with_a_least_fragmenting_queue_counts_kinds() {
    let mut pool = packed("best_fit", [("a", machine(8, 2))]);
    pool.run(asking(json!({"gpu": 1})));
    assert!(pool.state.running.census().is_none());
    pool.queue("other", json!({"strategy": "least_fragmenting"}));
    assert_eq!(pool.state.running.census().unwrap().counts().count(), 1);
    pool.queue("other", json!({}));
    assert!(pool.state.running.census().is_none());
}

#[test]
fn huge_amounts_overflow_nothing() {
    let most = "1".to_owned() + &"0".repeat(28);
    let huge = json!({"slots": 9, "resources": {"cpu": most}, "devices": {"gpu": ["0", "1"]}, "device_memory": {"gpu": [u64::MAX, u64::MAX]}});
    let mut pool = packed("least_fragmenting", [("a", huge), ("b", machine(8, 2))]);
    pool.enqueue(asking(json!({"cpu": "1", "gpu.memory": "1"})));
    pool.enqueue(asking(json!({"gpu.memory": format!("{}000", u64::MAX)})));
    pool.enqueue(asking(json!({"gpu.memory": most})));
    pool.enqueue(asking(json!({"gpu": most})));
    assert_eq!(pool.state.plan(0, 0).placements.len(), 2);
}
