//! Homes, and when a job leaves its own.

use serde_json::json;

use super::pool::{Pool, pool};
use crate::placement::{Condition, SECOND};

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
    assert_eq!(pool.database.bindings["m"], "a");
}

#[test]
fn a_soft_key_keeps_a_home_that_lacks_only_room() {
    let mut pool = full_home();
    pool.enqueue(json!({"sticky_key": "m"}));
    assert_eq!(pool.workers_taken(), ["b"]);
    assert_eq!(pool.database.bindings["m"], "a");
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
        assert_eq!(pool.database.bindings["m"], "b");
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
