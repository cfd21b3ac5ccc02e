//! Turns between queues and tenants.

use serde_json::json;

use crate::placement::tests::harness::pool::{Pool, pool};

/// Works off so many jobs with one slot, and returns the initial of each one's tenant, or else of its queue.
fn turns(pool: &mut Pool, jobs: usize) -> String {
    let take = |_| {
        let queued = pool.database.queued.clone();
        let spec = &queued[&pool.jobs_taken()[0]].spec;
        pool.finish_all("a");
        spec.tenant.as_ref().unwrap_or(&spec.shape.queue).chars().next().unwrap()
    };
    (0..jobs).map(take).collect()
}

#[test]
fn queues_share_by_weight_and_their_tenants_equally_across_rounds() {
    let mut pool = pool([("a", json!({}))]);
    pool.queue("heavy", json!({"weight": 3}));
    for spec in [json!({"queue": "heavy"}), json!({"tenant": "x"}), json!({"tenant": "y"})] {
        pool.enqueue_many(20, spec);
    }
    assert_eq!(turns(&mut pool, 16), "hxhhhyhhhxhhhyhh");
}

#[test]
fn a_newcomer_gets_a_prompt_turn_and_no_credit() {
    let mut pool = pool([("a", json!({}))]);
    pool.enqueue_many(20, json!({"tenant": "x"}));
    pool.enqueue_many(20, json!({"tenant": "y"}));
    assert_eq!(turns(&mut pool, 10), "xyxyxyxyxy");
    pool.enqueue_many(20, json!({"tenant": "z"}));
    assert_eq!(turns(&mut pool, 7), "zxyzxyz");
}

#[test]
fn a_paused_queue_banks_no_turns() {
    let mut pool = pool([("a", json!({}))]);
    pool.queue("p", json!({"paused": true}));
    ["p", "q", "r"].into_iter().for_each(|queue| _ = pool.enqueue_many(20, json!({"queue": queue})));
    assert_eq!(turns(&mut pool, 10), "qrqrqrqrqr");
    pool.queue("p", json!({}));
    assert_eq!(turns(&mut pool, 7), "ppqrpqr");

    pool.queue("p", json!({"paused": true}));
    assert_eq!(turns(&mut pool, 12), "qrqrqrqrqrqr");
    pool.queue("p", json!({}));
    assert_eq!(turns(&mut pool, 12).matches('p').count(), 6);
}

#[test]
fn a_queues_head_start_is_bounded_however_many_were_paused_after_it() {
    let mut pool = pool([("a", json!({}))]);
    let paused = Vec::from_iter((0..12).map(|number| format!("p{number}")));
    for queue in paused.iter().map(String::as_str).chain(["q", "r"]) {
        pool.enqueue_many(60, json!({"queue": queue}));
    }
    for (running, queue) in (3..=14).rev().zip(&paused) {
        turns(&mut pool, 2 * running);
        pool.queue(queue, json!({"paused": true}));
    }
    pool.queue("p0", json!({}));
    // Four strides of lag, the one that the others have just taken, and a tie.
    assert_eq!(turns(&mut pool, 11), "ppppppqrpqr");
}

#[test]
fn a_tenant_that_sends_one_job_at_a_time_does_not_starve_a_backlog() {
    let mut pool = pool([("a", json!({}))]);
    pool.enqueue_many(20, json!({"tenant": "x"}));
    for _ in 0..5 {
        pool.enqueue(json!({"tenant": "y"}));
        assert_eq!(turns(&mut pool, 2), "xy");
    }
}

#[test]
fn weights_hold_while_other_queues_run_faster_on_other_workers() {
    for (fast_queues, slots) in [(1, 5), (2, 2), (2, 10), (3, 4), (3, 15)] {
        let mut pool = pool([("a", json!({})), ("b", json!({"slots": slots, "kinds": ["other"]}))]);
        pool.queue("heavy", json!({"weight": 3}));
        pool.enqueue_many(40, json!({"queue": "heavy"}));
        pool.enqueue_many(40, json!({"queue": "light"}));
        for _ in 0..32 {
            for queue in 0..fast_queues {
                pool.enqueue_many(5, json!({"kind": "other", "queue": queue.to_string()}));
            }
            pool.round();
            pool.finish_all("a");
            pool.finish_all("b");
        }
        let light = 40 - pool.database.queued.values().filter(|queued| queued.spec.shape.queue == "light").count();
        assert!((7..=9).contains(&light), "{light} of 32 turns beside {fast_queues} queues on {slots} slots");
    }
}

#[test]
fn notes_are_deleted_once_nobody_waits() {
    let mut pool = pool([("a", json!({}))]);
    ["x", "y"].into_iter().for_each(|tenant| _ = pool.enqueue_many(2, json!({"tenant": tenant})));
    turns(&mut pool, 2);
    assert_eq!(pool.database.notes.len(), 2);
    turns(&mut pool, 2);
    assert!(pool.database.notes.is_empty());
}

#[test]
fn passing_tenants_leave_a_bounded_number_of_notes() {
    let mut pool = pool([("a", json!({}))]);
    pool.enqueue(json!({"kind": "unhandled"}));
    for tenant in 0..200 {
        pool.enqueue(json!({"tenant": tenant.to_string()}));
        turns(&mut pool, 1);
        assert!(pool.database.notes.len() < 70);
    }
}
