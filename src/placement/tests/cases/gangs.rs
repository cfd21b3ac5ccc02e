//! Jobs of several members.

use serde_json::json;

use crate::placement::{MAX_PLACEMENTS, tests::harness::pool::pool};

#[test]
fn members_fill_the_best_worker_before_the_next() {
    let mut pool = pool([("a", json!({"slots": 3})), ("b", json!({"slots": 4}))]);
    pool.enqueue(json!({"gang": 8}));
    pool.enqueue(json!({"gang": 6}));
    assert_eq!(pool.workers_taken().concat(), "bbbbaa");
}

#[test]
fn a_spread_gang_takes_one_seat_on_each_worker() {
    let mut pool = pool([("a", json!({"slots": 9})), ("b", json!({"slots": 2}))]);
    pool.enqueue(json!({"gang": 3, "gang_spread": true}));
    pool.enqueue_many(2, json!({"gang": 2, "gang_spread": true}));
    assert_eq!(pool.workers_taken().concat(), "abab");
}

#[test]
fn a_gang_starts_at_its_home() {
    let mut pool = pool([("a", json!({"slots": 9})), ("b", json!({"slots": 2}))]);
    pool.enqueue(json!({"gang": 3, "sticky_worker": "b"}));
    assert_eq!(pool.workers_taken().concat(), "bba");
}

#[test]
fn a_full_plan_ends_before_a_gang_and_lets_nothing_past_it() {
    let mut pool = pool([("a", json!({"slots": 5000}))]);
    let gangs = pool.enqueue_many(2, json!({"gang": MAX_PLACEMENTS / 2 + 1}));
    let plain = pool.enqueue(json!({}));
    assert_eq!(pool.jobs_taken(), [gangs[0]]);
    assert_eq!(pool.jobs_taken(), [gangs[1], plain]);
}
