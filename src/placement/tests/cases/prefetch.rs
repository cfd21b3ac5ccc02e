//! Extra slots: which jobs take them, and when.

use serde_json::json;

use crate::placement::{Reason, Restart, SECOND, tests::harness::pool::pool};

#[test]
fn every_free_slot_goes_before_an_extra_one_whatever_a_job_prefers() {
    let mut pool = pool([("a", json!({"prefetch": 2, "labels": {"fast": "1"}})), ("b", json!({"slots": 2}))]);
    let jobs = pool.enqueue_many(6, json!({"prefers": {"fast exists": 5}}));
    assert_eq!(pool.workers_taken().concat(), "abbaa");
    assert_eq!(pool.verdict(jobs[5]).reason, Reason::Busy);
}

#[test]
fn only_a_plain_job_takes_an_extra_slot() {
    let others =
        [json!({"has_timeout": true}), json!({"resources": {"cpu": 1}}), json!({"slots": 2}), json!({"gang": 1})];
    for other in others {
        let mut pool = pool([("a", json!({"slots": 2, "prefetch": 9, "resources": {"cpu": 9}}))]);
        let plain = pool.enqueue_many(3, json!({}));
        let other = pool.enqueue(other);
        assert_eq!(pool.jobs_taken(), plain);
        assert_eq!(pool.verdict(other).reason, Reason::Busy);
    }
}

#[test]
fn a_job_that_needs_a_free_slot_is_not_overtaken_through_the_extra_ones() {
    let mut pool = pool([("a", json!({"prefetch": 1}))]);
    pool.enqueue_many(2, json!({}));
    let (timed, later) = (pool.enqueue(json!({"has_timeout": true})), pool.enqueue(json!({})));
    pool.round();
    pool.finish_one("a");
    assert_eq!(pool.jobs_taken(), []);
    pool.finish_one("a");
    assert_eq!(pool.jobs_taken(), [timed, later]);
}

#[test]
fn the_tenant_whose_turn_has_come_closes_the_extra_slots() {
    let mut pool = pool([("a", json!({"prefetch": 1})), ("b", json!({"kinds": ["other"]}))]);
    pool.run(json!({}));
    ["t", "v"].into_iter().for_each(|tenant| _ = pool.enqueue(json!({"tenant": tenant, "has_timeout": true})));
    pool.run(json!({"tenant": "t", "kind": "other"}));
    pool.enqueue(json!({"tenant": "u"}));
    assert_eq!(pool.jobs_taken(), []);
}

#[test]
fn a_job_that_waits_for_a_resource_leaves_the_extra_slots_open() {
    let mut pool = pool([("a", json!({"prefetch": 1, "resources": {"cpu": 1}}))]);
    let hungry = pool.enqueue_many(2, json!({"resources": {"cpu": 1}}));
    let plain = pool.enqueue(json!({}));
    assert_eq!(pool.jobs_taken(), [hungry[0], plain]);
}

#[test]
fn a_daemon_waits_for_a_free_slot_and_gets_the_next() {
    let mut pool = pool([("a", json!({"prefetch": 1}))]);
    pool.enqueue_many(3, json!({}));
    pool.round();
    pool.daemon("d", 1, Restart::Always, json!({}));
    pool.finish_one("a");
    assert!(pool.round().is_empty());
    pool.finish_one("a");
    assert_eq!(pool.round().daemon_starts.len(), 1);
}

#[test]
fn nothing_is_prefetched_beside_a_job_of_several_slots_or_of_an_earlier_life() {
    let mut pool = pool([("a", json!({"slots": 2, "prefetch": 1}))]);
    let wide = pool.enqueue(json!({"slots": 2}));
    let plain = pool.enqueue_many(9, json!({}));
    assert_eq!(pool.jobs_taken(), [wide]);
    pool.finish_all("a");
    assert_eq!(pool.jobs_taken(), plain[..3]);

    pool.take_over("a", json!({"slots": 2, "prefetch": 5}));
    pool.finish_one("a");
    pool.finish_one("a");
    assert_eq!(pool.jobs_taken(), plain[3..4]);
    pool.finish_one("a");
    assert_eq!(pool.jobs_taken(), plain[4..]);
}

#[test]
fn a_sticky_job_is_prefetched_at_home_if_it_would_wait_for_it_or_no_slot_is_free() {
    let mut pool = pool([("a", json!({"prefetch": 9})), ("b", json!({"prefetch": 9}))]);
    pool.enqueue_many(2, json!({"sticky_worker": "a", "sticky_wait": SECOND}));
    pool.enqueue_many(2, json!({"sticky_worker": "a"}));
    assert_eq!(pool.workers_taken().concat(), "aaba");
}
