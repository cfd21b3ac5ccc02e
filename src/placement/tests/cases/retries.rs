//! A retry avoids the worker that it last failed on.

use serde_json::{Value, json};

use crate::placement::tests::harness::pool::{Pool, pool};

/// The workers of a job's attempts, of which each fails on the worker of its first member.
fn attempts(mut pool: Pool, job: Value, count: usize) -> Vec<String> {
    pool.enqueue(job);
    let attempt = |_| {
        let workers = pool.workers_taken();
        pool.fail(pool.held_by(&workers[0])[0]);
        workers.concat()
    };
    (0..count).map(attempt).collect()
}

fn large_and_small() -> Pool {
    pool([("a", json!({"slots": 9, "labels": {"near": "true"}})), ("b", json!({"slots": 2}))])
}

#[test]
fn it_beats_the_strategy_and_counts_for_the_last_failure_only() {
    assert_eq!(attempts(large_and_small(), json!({}), 3), ["a", "b", "a"]);
}

#[test]
fn a_better_score_and_a_home_beat_it() {
    for job in [json!({"prefers": {"near exists": 1}}), json!({"sticky_key": "m"}), json!({"sticky_worker": "a"})] {
        assert_eq!(attempts(large_and_small(), job, 2), ["a", "a"]);
    }
}

#[test]
fn it_does_not_wait_for_another_worker_or_in_an_extra_slot() {
    let mut pool = large_and_small();
    pool.change("b", |worker| worker.prefetch = 4);
    (0..2).for_each(|_| _ = pool.run(json!({"sticky_worker": "b"})));
    assert_eq!(attempts(pool, json!({}), 2), ["a", "a"]);
}

#[test]
fn it_holds_for_the_next_life_of_the_name_and_not_for_the_rest_of_the_class() {
    let mut pool = large_and_small();
    pool.run(json!({}));
    pool.fail(pool.held_by("a")[0]);
    pool.worker("a", json!({"slots": 9}));
    pool.enqueue(json!({}));
    assert_eq!(pool.workers_taken(), ["b", "a"]);
}

#[test]
fn it_chooses_among_several_homes() {
    let mut pool = large_and_small();
    pool.worker("c", json!({"slots": 5}));
    pool.database.bindings.insert("m".into(), vec!["b".into(), "a".into()]);
    assert_eq!(attempts(pool, json!({"sticky_key": "m"}), 2), ["a", "b"]);
}

#[test]
fn a_gang_takes_that_worker_last_and_prefers_a_rack_that_can_do_without_it() {
    assert_eq!(attempts(large_and_small(), json!({"gang": 3}), 2), ["aaa", "bba"]);
    let racks = [("a", "x", 4), ("b", "x", 3), ("c", "y", 2), ("d", "y", 2)];
    let pool = pool(racks.map(|(name, rack, slots)| (name, json!({"slots": slots, "labels": {"rack": rack}}))));
    assert_eq!(attempts(pool, json!({"gang": 4, "gang_within": "rack"}), 2), ["aaaa", "ccdd"]);
}
