//! Homes, and when a job leaves its own.

use serde_json::{Value, json};

use crate::placement::{
    Condition, SECOND,
    tests::harness::pool::{Pool, pool},
};

/// Key `m` is bound to `a`, which is full.
fn full_home() -> Pool {
    let mut pool = pool([("a", json!({"labels": {"near": "true"}})), ("b", json!({"slots": 4}))]);
    pool.enqueue(json!({"sticky_key": "m", "prefers": {"near exists": 1}}));
    assert_eq!(pool.workers_taken(), ["a"]);
    pool
}

#[test]
fn a_key_binds_within_the_round_and_beats_any_score() {
    let mut pool = pool([("a", json!({"slots": 3})), ("b", json!({"slots": 2, "labels": {"near": "true"}}))]);
    pool.enqueue(json!({"sticky_key": "m"}));
    pool.enqueue(json!({"sticky_key": "m", "prefers": {"near exists": 100}}));
    assert_eq!(pool.workers_taken(), ["a", "a"]);
    assert_eq!(pool.database.bindings["m"], ["a"]);
}

#[test]
fn a_soft_key_keeps_a_home_that_lacks_only_room() {
    let mut pool = full_home();
    pool.enqueue(json!({"sticky_key": "m"}));
    assert_eq!(pool.workers_taken(), ["b"]);
    assert_eq!(pool.database.bindings["m"], ["a"]);
}

#[test]
fn a_soft_job_waits_out_sticky_wait_for_a_full_home() {
    let mut pool = full_home();
    pool.enqueue(json!({"sticky_key": "m", "sticky_wait": 5 * SECOND}));
    let plan = pool.round();
    assert!(plan.is_empty() && plan.revisit_at == Some(5 * SECOND));
    pool.pass(5 * SECOND);
    assert_eq!(pool.workers_taken(), ["b"]);
}

#[test]
fn a_soft_key_moves_at_once_from_a_home_that_lacks_more_than_room() {
    let faults = [(Condition::Draining, 1), (Condition::Offline, 1), (Condition::Ready, 2)];
    for (condition, slots) in faults {
        let mut pool = full_home();
        pool.set_condition("a", condition);
        pool.enqueue(json!({"sticky_key": "m", "sticky_wait": i64::MAX, "slots": slots}));
        assert_eq!(pool.workers_taken(), ["b"]);
        assert_eq!(pool.database.bindings["m"], ["b"]);
    }
}

#[test]
fn a_hard_job_blocks_nobody_and_runs_when_the_name_is_back() {
    let mut pool = full_home();
    pool.set_condition("a", Condition::Offline);
    let [hard, plain] = [json!({"sticky_key": "m", "sticky_hard": true}), json!({})].map(|spec| pool.enqueue(spec));
    assert_eq!(pool.jobs_taken(), [plain]);
    pool.worker("a", json!({}));
    assert_eq!(pool.jobs_taken(), [hard]);
}

#[test]
fn unbinding_frees_a_hard_job() {
    let mut pool = full_home();
    pool.enqueue(json!({"sticky_key": "m", "sticky_hard": true}));
    assert!(pool.round().is_empty());
    pool.unbind("m");
    assert_eq!(pool.workers_taken(), ["b"]);
}

#[test]
fn a_home_never_overrides_a_requirement() {
    let mut pool = pool([("a", json!({"slots": 4})), ("b", json!({"slots": 4, "labels": {"gpu": "1"}}))]);
    for hard in [true, false] {
        pool.enqueue(json!({"sticky_worker": "a", "sticky_hard": hard, "requires": ["gpu exists"]}));
    }
    assert_eq!(pool.workers_taken(), ["b"]);
}

fn of_two_homes(hard: bool) -> Value {
    json!({"sticky_key": "m", "sticky_homes": 2, "sticky_hard": hard, "sticky_wait": i64::MAX, "preemptible": true})
}

/// Key `m` is bound to `a` and `b`, which are full, and `c` is idle.
fn two_full_homes(hard: bool) -> Pool {
    let mut pool = pool(["a", "b", "c"].map(|name| (name, json!({"slots": 2}))));
    pool.enqueue_many(4, of_two_homes(hard));
    assert_eq!(pool.workers_taken().concat(), "aabb");
    assert_eq!(pool.database.bindings["m"], ["a", "b"]);
    pool
}

#[test]
fn a_key_with_all_its_homes_waits_for_any_of_them() {
    for hard in [true, false] {
        let mut pool = two_full_homes(hard);
        let job = pool.enqueue(of_two_homes(hard));
        assert!(pool.round().is_empty());
        assert!(pool.verdict(job).detail.ends_with("for one of the workers a, b; a has no room"));
        pool.finish_one("b");
        assert_eq!(pool.workers_taken(), ["b"]);
    }
}

#[test]
fn a_job_takes_the_best_of_all_homes_whatever_its_own_number() {
    let mut pool = two_full_homes(true);
    pool.finish_one("a");
    pool.finish_all("b");
    pool.enqueue_many(4, json!({"sticky_key": "m"}));
    assert_eq!(pool.workers_taken().concat(), "babc");
    assert_eq!(pool.database.bindings["m"], ["a", "b"]);
}

#[test]
fn only_a_soft_job_replaces_a_home_that_has_gone() {
    for (hard, homes) in [(true, ["a", "b"]), (false, ["b", "c"])] {
        let mut pool = two_full_homes(hard);
        pool.set_condition("a", Condition::Offline);
        pool.enqueue(of_two_homes(hard));
        assert_eq!(pool.round().is_empty(), hard);
        assert_eq!(pool.database.bindings["m"], homes);
    }
}

#[test]
fn a_job_preempts_at_a_later_home_if_the_first_has_no_victim() {
    let mut pool = two_full_homes(true);
    pool.finish_all("a");
    pool.run(json!({"sticky_worker": "a", "slots": 2}));
    pool.enqueue(json!({"sticky_key": "m", "sticky_hard": true, "priority": 1}));
    assert_eq!(pool.victims().len(), 1);
    pool.give_way();
    assert_eq!(pool.workers_taken(), ["b"]);
}
