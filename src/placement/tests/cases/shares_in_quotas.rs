//! Shares of a device under quotas, fairness, preemption and provisioning.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    shares::{GI, fraction, gpus, memory, sized, units, with},
    sizing::size_of,
};
use crate::placement::{
    AmountRange, Explainer, Fairness, FamilyId, NextJob, PoolState, QueueItem, Reason,
    tests::harness::{
        pool::{Pool, pool},
        specs,
    },
};

fn limited(worker: Value, gpu: f64) -> Pool {
    let mut pool = pool([("a", worker)]);
    pool.queue("default", json!({"max_resources": {"gpu": gpu}, "preemptible": true}));
    pool
}

fn urgent(job: Value) -> Value {
    with(job, json!({"priority": 1}))
}

#[test]
fn three_thirds_reach_a_maximum_of_one_exactly() {
    let pool = &mut limited(sized(&[24, 24]), 1.0);
    assert_eq!(units(pool, [8, 8, 8].map(memory)), "0 0 0");
    let byte = pool.enqueue(json!({"resources": {"gpu.memory": 1}}));
    assert!(pool.round().is_empty());
    assert_eq!(pool.verdict(byte).reason, Reason::Quota);
}

#[test]
fn a_maximum_keeps_a_share_to_the_units_on_which_it_is_small_enough() {
    let pool = &mut limited(sized(&[24, 80]), 0.5);
    assert_eq!(units(pool, [20, 20, 20].map(memory)), "1 1");

    let pool = &mut limited(sized(&[24, 80]), 0.5);
    let other = pool.run(with(memory(80), json!({"queue": "other"})));
    let job = pool.enqueue(memory(20));
    let verdict = pool.verdict(job);
    assert_eq!((verdict.reason, verdict.shortfall), (Reason::Quota, json!({"gpu": 0.334})));
    assert!(verdict.detail.starts_with("the larger units have no room"), "{}", verdict.detail);
    assert_eq!(units(pool, []), "");
    pool.finish(other);
    assert_eq!(units(pool, []), "1");
}

#[test]
fn fairness_counts_memory_as_its_fraction_of_the_device() {
    let mut pool = pool([("a", sized(&[24, 24]))]);
    pool.configure(|settings| settings.fairness = Fairness::Usage);
    pool.run(with(memory(18), json!({"queue": "red"})));
    pool.run(with(fraction(0.5), json!({"queue": "blue"})));
    let [_, blue] = ["red", "blue"].map(|queue| pool.enqueue(with(fraction(0.5), json!({"queue": queue}))));
    assert_eq!(pool.jobs_taken(), [blue]);
}

#[test]
fn a_whole_unit_costs_all_that_share_one_and_nobody_else() {
    let pool = &mut limited(gpus(2), 9.0);
    let first = [0.5, 0.4].map(|gpu| pool.run(fraction(gpu)));
    pool.run(with(fraction(0.2), json!({"preemptible": false})));
    pool.run(fraction(0.7));
    pool.enqueue(urgent(fraction(1.0)));
    assert_eq!(pool.victims(), [first[1], first[0]]);
}

#[test]
fn held_room_lies_on_the_unit_of_the_victims_though_another_is_emptier() {
    let pool = &mut limited(gpus(2), 9.0);
    let victim = pool.run(fraction(0.7));
    pool.run(with(fraction(0.4), json!({"preemptible": false})));
    pool.enqueue(urgent(fraction(1.0)));
    assert_eq!(pool.victims(), [victim]);
    assert_eq!(units(pool, [0.3, 0.3, 0.3].map(fraction)), "1 1");
    pool.give_way();
    assert_eq!(units(pool, []), "0");
}

#[test]
fn a_job_that_lacks_quota_stops_no_more_than_it_must_on_a_large_unit() {
    let pool = &mut limited(sized(&[80, 24]), 0.4);
    let running = [8, 8, 8, 8].map(|gi| pool.run(memory(gi)));
    pool.enqueue(urgent(memory(8)));
    assert_eq!(pool.victims(), [running[3]]);
    pool.give_way();
    assert_eq!(units(pool, []), "0");
}

#[test]
fn a_share_is_reclaimed_only_if_it_is_within_the_guarantee_on_any_unit() {
    for (guarantee, victims) in [(0.4, 0), (0.5, 1)] {
        let mut pool = limited(sized(&[24, 48]), 9.0);
        pool.queue("blue", json!({"guarantee": {"gpu": guarantee}, "preemptible": true}));
        assert_eq!(units(&mut pool, [1.0, 1.0].map(fraction)), "0 1");
        pool.enqueue(with(memory(12), json!({"queue": "blue"})));
        assert_eq!(pool.victims().len(), victims);
    }
}

/// A scheduler that knows of a family of amounts only that its jobs lie between these two.
fn with_unread_family(pool: &Pool, least: Value, most: Value) -> (PoolState, FamilyId) {
    let class = Uuid::from_u128((0xa << 124) + 1).into();
    let (spec, most) = (specs::class(&least), specs::shape(&most).resources);
    let amounts = Some(AmountRange { least: spec.shape.resources.clone(), most });
    let mut state = pool.restarted();
    // With no known class, a family is read whatever a round finds.
    state.put_class(class, specs::class(&json!({"kind": "unhandled"})));
    state.extend(class, vec![QueueItem { job: 8.into(), ready_at: 0 }], false);
    state.advance_family(FamilyId::of(class), 1, Some(NextJob { class, job: 9.into(), ready_at: 0, spec, amounts }));
    (state, FamilyId::of(class))
}

#[test]
fn a_family_is_read_on_if_its_jobs_are_within_the_guarantee_though_its_least_is_not() {
    let mut pool = limited(sized(&[23, 80]), 9.0);
    pool.queue("blue", json!({"guarantee": {"gpu": 0.5}, "preemptible": true}));
    assert_eq!(units(&mut pool, [1.0, 1.0].map(fraction)), "0 1");
    for (queue, is_read_on) in [("default", false), ("blue", true)] {
        let (mut state, _) = with_unread_family(&pool, with(memory(23), json!({"queue": queue})), memory(24));
        assert!(state.plan(0, 0).is_empty());
        assert_eq!(state.wants_reads(), is_read_on);
    }
}

#[test]
fn a_family_of_amounts_just_below_two_units_is_too_large_as_a_whole() {
    let mut pool = pool([("a", gpus(2))]);
    pool.run(fraction(1.0));
    let (mut state, family) = with_unread_family(&pool, fraction(1.876), fraction(2.0));
    let verdicts = Explainer::default().verdicts(&mut state, 0).into_iter().filter(|(_, it)| it.amounts.is_some());
    assert_eq!(Vec::from_iter(verdicts.map(|(class, it)| (class, it.reason))), [(family.start(), Reason::TooLarge)]);
}

#[test]
fn a_provisioner_packs_shares_unit_by_unit() {
    let template = json!({
        "kinds": ["k"], "slots": 99, "resources": {"gpu": "2000"}, "devices": {"gpu": ["0", "1"]},
        "device_memory": {"gpu": vec![(24 * GI * 1000).to_string(); 2]},
    });
    let needed = |pool: &Pool, job: Value, jobs: u32| size_of(template.clone(), pool, [(job, jobs)], 99, 99).added;
    let none = &Pool::default();
    assert_eq!([needed(none, fraction(0.6), 6), needed(none, memory(8), 12), needed(none, memory(8), 13)], [3, 2, 3]);
    assert_eq!([needed(none, memory(25), 1), needed(none, fraction(1.5), 1)], [0, 0]);
    assert_eq!(needed(&limited(json!({}), 2.0), memory(8), 99), 1);
    // The idle unit would pass the maximum.
    assert_eq!(needed(&limited(sized(&[12]), 0.5), memory(12), 1), 1);
}
