//! Replicas, readiness and roll-outs that keep a service up.

use serde_json::{Value, json};

use super::{
    daemons::{actions, end},
    sizing::size_of,
};
use crate::placement::{
    Condition, DaemonReason, FleetOutline, PoolSnapshot, Restart, RunEnd, SECOND,
    tests::harness::pool::{Pool, pool},
};

fn define(pool: &mut Pool, revision: i64, replicas: Option<u32>, shape: Value) {
    pool.daemon("d", revision, Restart::Always, shape);
    pool.change_daemon("d", |daemon| (daemon.replicas, daemon.wait_for_ready) = (replicas, true));
}

/// Workers with one slot and 4 CPUs, and a service that is up on the first of them.
fn serving<const N: usize>(names: [&str; N], replicas: Option<u32>) -> Pool {
    let mut pool = pool(names.map(|name| (name, json!({"resources": {"cpu": 4}}))));
    define(&mut pool, 1, replicas, json!({}));
    pool.round();
    assert_eq!(steps(&mut pool), [""; 0]);
    pool
}

/// The actions of each round until there are none, while copies stop and get ready at once.
fn steps(pool: &mut Pool) -> Vec<String> {
    let step = || {
        pool.comply();
        Some(actions(pool)).filter(|actions| !actions.is_empty())
    };
    std::iter::from_fn(step).take(20).collect()
}

fn reason(pool: &Pool) -> Option<DaemonReason> {
    pool.state.daemon_statuses().next().unwrap().1.reason
}

#[test]
fn replicas_go_where_jobs_would_but_one_to_a_worker() {
    let gpu = |slots: u32, zone: &str| json!({"slots": slots, "labels": {"zone": zone}, "devices": {"gpu": ["0"]}});
    let mut pool = pool([("a", gpu(9, "x")), ("b", gpu(2, "x")), ("c", gpu(9, "y")), ("d", json!({}))]);
    pool.queue("default", json!({"strategy": "pack"}));
    let shape = json!({"resources": {"gpu": 0.25}, "prefers": {"zone in y": 1}});
    define(&mut pool, 1, Some(2), shape.clone());
    assert_eq!(actions(&mut pool), "+c+b");
    define(&mut pool, 1, Some(4), shape);
    assert_eq!(steps(&mut pool), ["+a"]);
    assert_eq!(reason(&pool), Some(DaemonReason::TooLarge));
}

#[test]
fn another_count_restarts_nothing_and_a_lower_one_stops_those_that_are_not_up() {
    let mut pool = serving(["a", "b", "c"], Some(2));
    define(&mut pool, 1, None, json!({}));
    assert_eq!(steps(&mut pool), ["+c"]);
    pool.set_ready(pool.held_by("a")[0], false);
    define(&mut pool, 1, Some(2), json!({}));
    assert_eq!(actions(&mut pool), "-a");
    define(&mut pool, 1, Some(0), json!({}));
    assert_eq!(steps(&mut pool), ["-b-c"]);
    assert_eq!(reason(&pool), None);
}

#[test]
fn a_copy_starts_elsewhere_at_the_eviction_of_its_worker() {
    let mut pool = serving(["a", "b"], Some(1));
    pool.set_condition("a", Condition::Unhealthy);
    assert_eq!((&*actions(&mut pool), reason(&pool)), ("", Some(DaemonReason::NotReady)));
    pool.set_condition("a", Condition::Offline);
    assert_eq!(actions(&mut pool), "+b");
}

#[test]
fn a_drained_copy_goes_once_its_successor_is_up_and_the_last_one_stays() {
    let mut pool = serving(["a", "b", "c"], Some(2));
    pool.set_condition("a", Condition::Draining);
    assert_eq!([actions(&mut pool), actions(&mut pool)], ["+c", ""]);
    assert_eq!(steps(&mut pool), ["-a"]);
    pool.set_condition("b", Condition::Draining);
    pool.set_condition("c", Condition::Draining);
    assert_eq!(steps(&mut pool), ["-b"]);
    assert_eq!(reason(&pool), Some(DaemonReason::NoWorker));
}

#[test]
fn a_successor_stays_when_the_drained_worker_falls_silent() {
    let mut pool = serving(["a", "b"], Some(1));
    pool.set_condition("a", Condition::Draining);
    assert_eq!(actions(&mut pool), "+b");
    pool.set_condition("a", Condition::Unhealthy);
    assert_eq!(actions(&mut pool), "-a");
}

#[test]
fn a_new_replica_starts_first_where_there_is_room_and_else_in_place() {
    let mut pool = serving(["a", "b", "c"], Some(2));
    define(&mut pool, 2, Some(2), json!({}));
    assert_eq!([actions(&mut pool), actions(&mut pool)], ["+c", ""]);
    assert_eq!(steps(&mut pool), ["-b", "+b", "-a"]);
    pool.run(json!({}));
    define(&mut pool, 3, Some(2), json!({}));
    assert_eq!(steps(&mut pool), ["-b", "+b", "-c", "+c"]);
    assert_eq!(reason(&pool), None);
}

#[test]
fn a_roll_out_takes_no_copy_down_beside_one_that_is_down() {
    for replicas in [None, Some(2)] {
        let mut pool = serving(["a", "b"], replicas);
        pool.set_ready(pool.held_by("b")[0], false);
        define(&mut pool, 2, replicas, json!({}));
        assert_eq!(actions(&mut pool), "-b");
        pool.comply();
        assert_eq!([actions(&mut pool), actions(&mut pool)], ["+b", ""]);
        assert_eq!(steps(&mut pool), ["-a", "+a"]);
    }
}

#[test]
fn a_roll_out_takes_no_copy_down_beside_one_whose_job_was_cancelled() {
    for replicas in [None, Some(2)] {
        let mut pool = serving(["a", "b"], replicas);
        pool.tell_to_stop(pool.database.holdings[1].job);
        define(&mut pool, 2, replicas, json!({}));
        assert_eq!((&*actions(&mut pool), reason(&pool)), ("", Some(DaemonReason::Stopping)));
        assert_eq!(steps(&mut pool), ["+b", "-a", "+a"]);
    }
}

#[test]
fn a_service_with_too_few_workers_still_rolls_out() {
    let mut pool = serving(["a", "b"], Some(3));
    define(&mut pool, 2, Some(3), json!({}));
    assert_eq!(steps(&mut pool), ["-a", "+a", "-b", "+b"]);
}

#[test]
fn no_copy_is_stopped_for_one_that_cannot_fit() {
    for (replicas, wait_for_ready) in [(None, false), (None, true), (Some(2), false), (Some(2), true)] {
        let mut pool = serving(["a", "b"], replicas);
        define(&mut pool, 2, replicas, json!({"resources": {"cpu": 5}}));
        pool.change_daemon("d", |daemon| daemon.wait_for_ready = wait_for_ready);
        assert_eq!(actions(&mut pool), "");
        let (_, status) = pool.state.daemon_statuses().next().unwrap();
        assert!(status.stalled && status.detail.unwrap().starts_with("a copy needs 1 slot, cpu 5, which is more than"));
    }
}

#[test]
fn a_selector_that_matches_nothing_stops_nothing() {
    for replicas in [None, Some(2)] {
        let mut pool = serving(["a", "b"], replicas);
        define(&mut pool, 2, replicas, json!({"requires": ["zone exists"]}));
        assert_eq!((&*actions(&mut pool), reason(&pool)), ("", Some(DaemonReason::NoWorker)));
    }
}

#[test]
fn a_copy_runs_until_jobs_have_left_room_for_a_larger_one() {
    for replicas in [None, Some(1)] {
        let mut pool = pool([("a", json!({"slots": 9, "resources": {"cpu": 4}}))]);
        define(&mut pool, 1, replicas, json!({"resources": {"cpu": 2}}));
        let jobs = pool.enqueue_many(9, json!({"resources": {"cpu": 1}}));
        pool.round();
        define(&mut pool, 2, replicas, json!({"resources": {"cpu": 3}}));
        assert!(steps(&mut pool).is_empty() && reason(&pool) == Some(DaemonReason::Busy));
        pool.finish(jobs[0]);
        assert_eq!([actions(&mut pool), actions(&mut pool)], ["-a", ""]);
        assert_eq!(steps(&mut pool), ["+a"]);
        assert_eq!(pool.database.queued.len(), 7);
    }
}

#[test]
fn a_bad_version_costs_one_copy_and_the_old_one_mends_it() {
    for replicas in [None, Some(3)] {
        let mut pool = serving(["a", "b", "c"], replicas);
        define(&mut pool, 2, replicas, json!({}));
        assert_eq!(actions(&mut pool), "-a");
        for _ in 0..4 {
            end(&mut pool, "a", RunEnd::Failed);
            pool.pass(30 * SECOND);
            assert_eq!(actions(&mut pool), "+a");
            pool.pass(30 * SECOND);
            assert_eq!(actions(&mut pool), "");
        }
        assert_eq!(reason(&pool), Some(DaemonReason::Failing));
        define(&mut pool, 1, replicas, json!({}));
        assert_eq!(actions(&mut pool), "-a");
        assert_eq!((steps(&mut pool), reason(&pool)), (vec!["+a".to_owned()], None));
    }
}

#[test]
fn a_worker_hears_of_a_stop_after_the_drain_delay() {
    let mut pool = serving(["a"], Some(1));
    pool.database.drain_delay = 5 * SECOND;
    pool.configure(|settings| settings.daemons.clear());
    assert_eq!(steps(&mut pool), ["-a"]);
    assert_eq!(pool.round().revisit_at, Some(5 * SECOND));
    pool.pass(5 * SECOND);
    assert_eq!(steps(&mut pool), ["-a"]);
    assert!(pool.database.holdings.is_empty());
}

#[test]
fn a_missing_replica_gathers_room_ahead_of_jobs_on_one_worker() {
    let mut pool = pool([("a", json!({"slots": 2})), ("b", json!({"slots": 2}))]);
    pool.enqueue_many(9, json!({}));
    pool.round();
    define(&mut pool, 1, Some(1), json!({"slots": 2}));
    pool.finish_one("a");
    pool.finish_one("b");
    assert_eq!(pool.workers_taken(), ["b"]);
    pool.finish_one("a");
    assert_eq!(actions(&mut pool), "+a");
}

#[test]
fn missing_replicas_are_demand_and_their_workers_are_kept() {
    let (mut pool, template) = (serving(["a"], Some(3)), json!({"kinds": ["k"], "slots": 4}));
    assert_eq!(size_of(template.clone(), &pool, [], 9, 9).added, 2);
    assert_eq!(size_of(template.clone(), &pool, [(json!({}), 7)], 9, 9).added, 3);

    pool.worker("idle", json!({"kinds": ["other"]}));
    let database = pool.database;
    let staying = database.workers.iter().map(|worker| Some(worker.id)).chain([None]).collect();
    let (settings, workers, holdings) = (database.settings, database.workers, database.holdings);
    let template = &serde_json::from_value(template).unwrap();
    let fleet = FleetOutline { template, names: ["a", "idle"].into(), staying, may_add: 9, max_workers: 9 };
    let sizing = PoolSnapshot { settings, workers, holdings, ..PoolSnapshot::default() }.size(&fleet);
    assert_eq!((sizing.added, sizing.awaited), (1, vec![true, false, true]));
}
