//! Room kept for jobs that have waited.

use serde_json::{Value, json};

use crate::placement::{
    Restart, SECOND,
    tests::harness::pool::{Pool, pool},
};

/// Workers of these sizes, full of small jobs, in a pool that reserves at once.
fn full<const N: usize>(workers: [(&str, usize); N]) -> Pool {
    let mut pool = pool(workers.map(|(name, slots)| (name, json!({"slots": slots}))));
    pool.configure(|settings| settings.reserve_after = 0);
    pool.enqueue_many(workers.iter().map(|(_, slots)| slots).sum(), json!({}));
    pool.round();
    pool
}

/// How many times each worker must finish a job before a large job starts ahead of streams of small ones.
fn rounds_until_start(pool: &mut Pool, large: Value, streams: &[Value]) -> Option<usize> {
    let large = pool.enqueue(large);
    let names: Vec<_> = pool.database.workers.iter().map(|worker| worker.name.clone()).collect();
    (1..20).find(|_| {
        names.iter().any(|name| {
            streams.iter().for_each(|small| _ = pool.enqueue_many(2, small.clone()));
            pool.held_by(name).first().into_iter().for_each(|&oldest| pool.release(oldest));
            pool.jobs_taken().contains(&large)
        })
    })
}

#[test]
fn small_jobs_do_not_starve_a_large_one() {
    let mut pool = full([("a", 4), ("b", 4), ("c", 1)]);
    assert_eq!(rounds_until_start(&mut pool, json!({"slots": 4}), &[json!({})]), Some(4));
    assert_eq!(pool.held_by("b").len(), 4, "only one worker is held back");
}

#[test]
fn small_jobs_do_not_starve_a_gang() {
    let mut pool = full([("a", 2), ("b", 4), ("c", 4), ("d", 2)]);
    assert_eq!(rounds_until_start(&mut pool, json!({"gang": 8}), &[json!({})]), Some(4));
    assert_eq!((pool.held_by("a").len(), pool.held_by("d").len()), (2, 2), "as few workers as can hold it");
}

#[test]
fn other_tenants_and_queues_do_not_take_the_room_when_their_turns_come() {
    for other in [json!({"tenant": "other"}), json!({"queue": "other"})] {
        let mut pool = full([("a", 4), ("b", 3)]);
        let rounds = rounds_until_start(&mut pool, json!({"slots": 4}), &[json!({}), other]);
        assert_eq!(rounds, Some(4));
        assert!(pool.database.notes.keys().all(|(topic, ..)| !topic.starts_with("reservation")));
    }
}

#[test]
fn a_hard_sticky_job_reserves_on_its_home() {
    let mut pool = full([("a", 3), ("b", 3)]);
    let large = json!({"slots": 3, "sticky_worker": "b", "sticky_hard": true});
    assert_eq!(rounds_until_start(&mut pool, large, &[json!({})]), Some(3));
    assert_eq!(pool.held_by("a").len(), 3);
}

#[test]
fn nothing_is_withheld_before_reserve_after() {
    let mut pool = full([("a", 2)]);
    pool.configure(|settings| settings.reserve_after = 30 * SECOND);
    pool.enqueue(json!({"slots": 2}));
    pool.enqueue_many(2, json!({}));
    pool.finish_one("a");
    assert_eq!(pool.workers_taken(), ["a"]);
    pool.pass(30 * SECOND);
    pool.finish_one("a");
    assert!(pool.round().is_empty());
}

#[test]
fn a_job_ahead_may_use_the_room() {
    let mut pool = full([("a", 2)]);
    pool.enqueue(json!({"slots": 2}));
    pool.finish_one("a");
    pool.round();
    let urgent = pool.enqueue(json!({"priority": 1}));
    assert_eq!(pool.jobs_taken(), [urgent]);
}

#[test]
fn a_backlog_of_one_shape_withholds_the_amounts_of_one_job() {
    let mut pool = pool([("a", json!({"slots": 8, "resources": {"gpu": 4}}))]);
    pool.configure(|settings| settings.reserve_after = 0);
    for key in 0..20 {
        pool.enqueue(json!({"resources": {"gpu": 1}, "concurrency_key": key.to_string()}));
    }
    pool.enqueue_many(8, json!({}));
    assert_eq!(pool.jobs_taken().len(), 7);
}

#[test]
fn a_job_that_lacks_more_than_room_reserves_nothing() {
    for large in [json!({"slots": 4}), json!({"slots": 5}), json!({"slots": 3, "concurrency_key": "x"})] {
        let mut pool = pool([("a", json!({"slots": 4}))]);
        pool.configure(|settings| settings.reserve_after = 0);
        pool.daemon("d", 1, Restart::Always, json!({}));
        pool.enqueue(json!({"concurrency_key": "x"}));
        pool.round();
        pool.enqueue(large);
        let small = pool.enqueue_many(2, json!({}));
        assert_eq!(pool.jobs_taken(), small);
    }
}

#[test]
fn a_job_goes_on_reserving_after_its_key_got_a_home_in_the_same_round() {
    let mut pool = pool([("a", json!({"slots": 3})), ("b", json!({"slots": 1}))]);
    pool.configure(|settings| settings.reserve_after = 0);
    pool.run(json!({}));
    pool.enqueue(json!({"slots": 3, "sticky_key": "m"}));
    pool.enqueue_many(2, json!({"sticky_key": "m"}));
    assert_eq!(pool.workers_taken(), ["b"]);
    pool.enqueue(json!({}));
    assert!(pool.round().is_empty());
}
