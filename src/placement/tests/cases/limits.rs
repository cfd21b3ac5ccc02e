//! Concurrency limits, rate limits and pauses.

use serde_json::json;

use crate::placement::{Condition, Restart, SECOND, tests::harness::pool::pool};

#[test]
fn a_saturated_key_blocks_no_other_and_each_job_brings_its_own_limit() {
    let mut pool = pool([("a", json!({"slots": 9}))]);
    let first = pool.enqueue_many(5, json!({"concurrency_key": "x", "concurrency_limit": 2}));
    let laxer = pool.enqueue_many(2, json!({"concurrency_key": "x", "concurrency_limit": 3}));
    let other = pool.enqueue(json!({"concurrency_key": "y"}));
    assert_eq!(pool.jobs_taken(), [first[0], first[1], laxer[0], other]);
    pool.finish_one("a");
    assert_eq!(pool.jobs_taken(), [laxer[1]]);
}

#[test]
fn a_gang_counts_once_until_its_last_member_ends() {
    let mut pool = pool([("a", json!({"slots": 20}))]);
    pool.queue("default", json!({"concurrency_limit": 2}));
    let gangs = pool.enqueue_many(3, json!({"gang": 2}));
    assert_eq!(pool.jobs_taken(), gangs[..2]);
    pool.finish_one("a");
    assert!(pool.round().is_empty());
    pool.finish_one("a");
    assert_eq!(pool.jobs_taken(), gangs[2..]);
}

#[test]
fn the_jobs_of_an_offline_worker_count_until_they_are_released() {
    let mut pool = pool([("a", json!({})), ("b", json!({}))]);
    pool.enqueue_many(2, json!({"concurrency_key": "x"}));
    pool.round();
    pool.set_condition("a", Condition::Offline);
    assert!(pool.round().is_empty());
    pool.finish_all("a");
    assert_eq!(pool.workers_taken(), ["b"]);
}

#[test]
fn a_rate_limit_holds_in_every_window() {
    let mut pool = pool([("a", json!({"slots": 20}))]);
    pool.queue("default", json!({"rate_limit": 3, "rate_period": 10 * SECOND}));
    pool.enqueue(json!({}));
    pool.round();
    pool.enqueue_many(10, json!({}));
    let rounds = [6 * SECOND, 4 * SECOND - 1, 1, 6 * SECOND].map(|time| {
        pool.pass(time);
        let plan = pool.round();
        (plan.placements.len(), plan.revisit_at.unwrap() / SECOND)
    });
    assert_eq!(rounds, [(2, 10), (0, 10), (1, 16), (2, 20)]);
}

#[test]
fn a_refused_plan_uses_up_no_limit() {
    let mut pool = pool([("a", json!({"slots": 9}))]);
    pool.queue("default", json!({"rate_limit": 2, "concurrency_limit": 2}));
    pool.enqueue_many(5, json!({"concurrency_key": "x", "concurrency_limit": 2}));
    let refused = pool.state.plan(0, 0);
    assert_eq!(refused.placements.len(), 2);
    assert_eq!(pool.round(), refused);
}

#[test]
fn a_pause_holds_back_jobs_but_daemons_pass_and_do_not_count() {
    let mut pool = pool([("a", json!({"slots": 9}))]);
    pool.queue("default", json!({"paused": true}));
    pool.daemon("d", 1, Restart::Always, json!({}));
    let jobs = pool.enqueue_many(2, json!({}));
    let plan = pool.round();
    assert_eq!((plan.daemon_starts.len(), plan.placements.len()), (1, 0));
    pool.queue("default", json!({"concurrency_limit": 1}));
    assert_eq!(pool.jobs_taken(), jobs[..1]);
}
