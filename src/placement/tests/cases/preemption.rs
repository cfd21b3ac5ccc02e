//! Who is stopped for whom, and what becomes of the room.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    ids::{ClassId, JobId},
    placement::{
        Condition, FamilyId, HeldRoom, Memory, NextJob, Note, PoolState, QueueItem, Reason, Restart, SECOND,
        tests::harness::{
            pool::{Pool, pool},
            specs::class,
        },
    },
};

fn gpus(count: u32, queue: &str) -> Value {
    json!({"queue": queue, "resources": {"gpu": count}})
}

/// Two queues with half of four GPUs each.
fn two_teams() -> Pool {
    let mut pool = pool([("a", json!({"slots": 9, "devices": {"gpu": ["0", "1", "2", "3"]}}))]);
    pool.queue("red", json!({"guarantee": {"gpu": 2}, "preemptible": true}));
    pool.queue("blue", json!({"guarantee": {"gpu": 2}, "preemptible": true}));
    pool
}

fn preemptible<const N: usize>(workers: [(&str, Value); N]) -> Pool {
    let mut pool = pool(workers);
    pool.queue("default", json!({"preemptible": true}));
    pool
}

#[test]
fn a_guarantee_is_reclaimed_from_the_newest_borrowers_and_no_further() {
    let mut pool = two_teams();
    let red = [(); 4].map(|()| pool.run(gpus(1, "red")));
    let blue = pool.enqueue_many(3, gpus(1, "blue"));
    assert_eq!(pool.victims(), [red[3], red[2]]);
    assert!(pool.round().is_empty());
    pool.give_way();
    assert_eq!(pool.jobs_taken(), blue[..2]);
    assert!(pool.round().is_empty());
}

#[test]
fn priority_takes_nothing_from_another_queues_guarantee() {
    let mut pool = two_teams();
    pool.run(gpus(2, "red"));
    pool.run(gpus(2, "blue"));
    pool.enqueue(json!({"priority": 9, "resources": {"gpu": 1}}));
    assert!(pool.round().is_empty());
}

#[test]
fn within_a_guarantee_priority_stops_a_job_only_for_one_that_would_not_borrow() {
    let mut pool = two_teams();
    pool.run(gpus(1, "blue"));
    let red = pool.run(gpus(2, "red"));
    pool.enqueue(json!({"queue": "red", "priority": 2, "resources": {"gpu": 3}}));
    assert!(pool.round().is_empty());
    pool.enqueue(json!({"queue": "red", "priority": 1, "resources": {"gpu": 2}}));
    assert_eq!(pool.victims(), [red]);
}

#[test]
fn a_victim_is_spared_if_the_job_fits_without_it() {
    let mut pool = preemptible([("a", json!({"slots": 4}))]);
    let large = pool.run(json!({"slots": 3, "priority": 1}));
    pool.run(json!({}));
    pool.enqueue(json!({"slots": 2, "priority": 2}));
    assert_eq!(pool.victims(), [large]);
}

#[test]
fn a_job_of_one_slot_that_finds_no_victim_reserves_nothing() {
    let mut pool = pool([("a", json!({"slots": 2}))]);
    pool.queue("red", json!({"guarantee": {"slots": 2}, "preemptible": true}));
    let red = [(); 2].map(|()| pool.run(json!({"queue": "red"})));
    pool.enqueue(json!({"priority": 2}));
    pool.pass(60 * SECOND);
    pool.enqueue(json!({"queue": "red", "priority": 1}));
    assert_eq!(pool.victims(), [red[1]]);
}

/// Blue has reserved all four GPUs of the worker, of which red has one within its guarantee.
fn reserved_by_blue(borrowers: usize) -> (Pool, Vec<JobId>) {
    let mut pool = two_teams();
    pool.queue("blue", json!({"guarantee": {"gpu": 4}}));
    pool.run(gpus(1, "red"));
    let borrowers = (0..borrowers).map(|_| pool.run(json!({"resources": {"gpu": 1}, "preemptible": true}))).collect();
    pool.enqueue(json!({"queue": "blue", "priority": 1, "resources": {"gpu": 4}}));
    pool.pass(60 * SECOND);
    assert!(pool.round().is_empty());
    (pool, borrowers)
}

#[test]
fn a_reservation_shields_no_borrower_from_another_queues_reclaim() {
    let (mut pool, borrowers) = reserved_by_blue(3);
    let red = pool.enqueue(gpus(1, "red"));
    assert_eq!(pool.victims(), [borrowers[2]]);
    pool.give_way();
    assert_eq!(pool.jobs_taken(), [red]);
}

#[test]
fn a_job_within_its_guarantee_takes_another_queues_reserved_room_only_while_anyone_borrows() {
    for (borrowers, starts) in [(1, true), (0, false)] {
        let (mut pool, _) = reserved_by_blue(borrowers);
        pool.enqueue(gpus(1, "red"));
        let plan = pool.round();
        assert_eq!((plan.placements.len(), plan.stops.len()), (starts.into(), 0));
    }
}

#[test]
fn a_job_whose_quota_is_being_freed_holds_no_room() {
    let mut pool = pool([("a", json!({"slots": 5}))]);
    pool.queue("default", json!({"max_resources": {"slots": 3}}));
    pool.run(json!({"queue": "other", "preemptible": true}));
    let cancelled = pool.run(json!({}));
    pool.tell_to_stop(cancelled);
    let urgent = pool.enqueue(json!({"slots": 3, "priority": 1}));
    assert_eq!(pool.verdict(urgent).reason, Reason::Quota);
    let other = pool.run(json!({"queue": "other", "slots": 3}));
    pool.finish(other);
    pool.give_way();
    assert_eq!(pool.jobs_taken(), [urgent]);
}

#[test]
fn a_job_stops_another_rather_than_wait_in_an_extra_slot() {
    for spec in [json!({"priority": 1}), json!({"priority": 1, "sticky_worker": "a", "sticky_hard": true})] {
        let mut pool = preemptible([("a", json!({"prefetch": 1}))]);
        let victim = pool.run(json!({}));
        let urgent = pool.enqueue(spec);
        assert_eq!(pool.victims(), [victim]);
        pool.give_way();
        assert_eq!(pool.jobs_taken(), [urgent, victim]);
    }
}

#[test]
fn jobs_beyond_the_searches_of_one_round_keep_out_of_extra_slots() {
    let mut pool = preemptible([("a", json!({"slots": 129})), ("b", json!({"prefetch": 1}))]);
    pool.enqueue(json!({"preemptible": false, "sticky_worker": "b"}));
    pool.enqueue_many(129, json!({}));
    pool.round();
    pool.enqueue_many(129, json!({"priority": 1}));
    assert_eq!([pool.victims().len(), pool.victims().len()], [128, 1]);
}

#[test]
fn a_job_keeps_its_held_room_through_an_update_and_a_lock() {
    let mut pool = preemptible([("a", json!({}))]);
    pool.run(json!({}));
    let job = pool.enqueue(json!({"priority": 1}));
    pool.round();
    pool.set_priority(job, 2);
    pool.enqueue(json!({"priority": 9}));
    pool.lock_holders(true);
    pool.give_way();
    assert!(pool.round().is_empty());
    pool.lock_holders(false);
    assert_eq!(pool.jobs_taken(), [job]);
}

#[test]
fn nobody_is_stopped_unless_the_whole_job_then_fits() {
    let mut pool = preemptible([("a", json!({"slots": 3}))]);
    pool.daemon("d", 1, Restart::Always, json!({}));
    pool.run(json!({"preemptible": false}));
    pool.run(json!({}));
    pool.enqueue(json!({"gang": 2, "priority": 1}));
    assert!(pool.round().is_empty());
}

#[test]
fn a_gang_is_one_victim_and_its_spare_room_saves_others() {
    let mut pool = preemptible([("a", json!({"slots": 2})), ("b", json!({}))]);
    pool.run(json!({}));
    let gang = pool.run(json!({"gang": 2}));
    let urgent = pool.enqueue_many(2, json!({"priority": 1}));
    assert_eq!(pool.victims(), [gang]);
    assert!(pool.round().is_empty());
    pool.give_way();
    assert_eq!(pool.jobs_taken(), urgent);
}

#[test]
fn room_that_a_cancellation_frees_is_counted_on_once() {
    let mut pool = preemptible([("a", json!({"slots": 3}))]);
    let running = [(); 3].map(|()| pool.run(json!({})));
    pool.tell_to_stop(running[0]);
    pool.enqueue(json!({"priority": 1}));
    assert!(pool.round().is_empty());
    pool.enqueue(json!({"priority": 1}));
    assert_eq!(pool.victims(), [running[2]]);
}

#[test]
fn a_job_is_safe_for_its_min_runtime() {
    let mut pool = pool([("a", json!({}))]);
    pool.queue("default", json!({"preemptible": true, "min_runtime": 10 * SECOND}));
    let victim = pool.run(json!({}));
    pool.enqueue(json!({"priority": 1}));
    let plan = pool.round();
    assert_eq!((plan.is_empty(), plan.revisit_at), (true, Some(10 * SECOND)));
    pool.pass(10 * SECOND);
    assert_eq!(pool.victims(), [victim]);
}

#[test]
fn a_job_stops_others_for_their_quota_alone() {
    let mut pool = pool([("a", json!({"slots": 9}))]);
    pool.queue("default", json!({"preemptible": true, "max_resources": {"slots": 1}}));
    pool.run(json!({"queue": "other", "preemptible": true, "priority": -1}));
    let victim = pool.run(json!({}));
    let urgent = pool.enqueue(json!({"priority": 1}));
    assert_eq!(pool.victims(), [victim]);
    assert!(pool.round().is_empty());
    pool.give_way();
    assert_eq!(pool.jobs_taken(), [urgent]);
}

#[test]
fn the_room_is_held_against_a_more_urgent_job_and_through_a_change_of_replica() {
    let mut pool = preemptible([("a", json!({"slots": 2}))]);
    let victims = [(); 2].map(|()| pool.run(json!({})));
    let job = pool.enqueue(json!({"slots": 2, "priority": 1}));
    assert_eq!(pool.victims(), [victims[1], victims[0]]);
    pool.finish(victims[0]);
    pool.enqueue(json!({"priority": 9}));
    pool.state = pool.restarted();
    assert!(pool.round().is_empty());
    let verdict = pool.verdict(job);
    assert_eq!((verdict.reason, verdict.detail), (Reason::Preempting, format!("waits for job {} to stop", victims[1])));
    pool.give_way();
    assert_eq!(pool.jobs_taken(), [job]);
}

#[test]
fn a_job_starts_when_its_own_victim_ends() {
    let mut pool = preemptible([("a", json!({"slots": 2}))]);
    let running = [(); 2].map(|()| pool.run(json!({})));
    let urgent = pool.enqueue_many(2, json!({"priority": 1}));
    assert_eq!(pool.victims(), [running[1], running[0]]);
    pool.finish(running[0]);
    assert_eq!(pool.jobs_taken(), [urgent[1]]);
}

#[test]
fn held_room_is_let_go_when_the_job_goes_or_could_not_start_in_it() {
    let mut pool = preemptible([("a", json!({})), ("b", json!({}))]);
    let running = [(); 2].map(|()| pool.run(json!({})));
    let job = pool.enqueue(json!({"priority": 1}));
    assert_eq!(pool.victims(), [running[1]]);
    pool.set_condition("b", Condition::Draining);
    assert_eq!(pool.victims(), [running[0]]);
    pool.cancel(job);
    pool.give_way();
    assert_eq!(pool.jobs_taken(), [running[0]]);
    assert!(pool.database.held_rooms().is_empty());
}

#[test]
fn a_hard_sticky_job_stops_others_only_at_its_home() {
    let mut pool = preemptible([("a", json!({})), ("b", json!({}))]);
    let running = [(); 2].map(|()| pool.run(json!({})));
    pool.enqueue(json!({"priority": 1, "sticky_worker": "a", "sticky_hard": true}));
    assert_eq!(pool.victims(), [running[0]]);
}

#[test]
fn a_new_scheduler_reads_as_far_as_the_jobs_with_held_room_and_beyond() {
    let mut pool = preemptible([("a", json!({"slots": 40}))]);
    pool.enqueue_many(40, json!({}));
    pool.round();
    pool.enqueue_many(30, json!({"priority": 1}));
    assert_eq!(pool.victims().len(), 30);
    let late = pool.enqueue(json!({"priority": 1}));
    let mut state = pool.database.load();
    let plan = (0..9).find_map(|_| {
        pool.database.read_wanted(&mut state);
        Some(state.plan(0, 0)).filter(|plan| !plan.is_empty())
    });
    let plan = plan.unwrap();
    assert_eq!(
        (Vec::from_iter(plan.stops.iter().map(|stop| stop.preempted_by)), plan.notes.len()),
        (vec![Some(late)], 1)
    );
}

/// A class of one family, whose keys vary.
fn keyed_class(number: u128) -> ClassId {
    Uuid::from_u128(0xc << 124 | number).into()
}

/// A new scheduler that has read that family up to job 9. It has a class known, or it would read on in any case.
fn with_unread_jobs(pool: &Pool, spec: Value) -> PoolState {
    let mut state = pool.restarted();
    state.put_class(keyed_class(1), class(&json!({"kind": "unhandled"})));
    state.extend(keyed_class(1), vec![QueueItem { job: 8.into(), ready_at: 0 }], false);
    let next = NextJob { class: keyed_class(2), job: 9.into(), ready_at: 0, spec: class(&spec), amounts: None };
    state.advance_family(FamilyId::of(keyed_class(1)), 1, Some(next));
    state
}

#[test]
fn a_stand_in_that_could_preempt_has_more_of_its_family_read() {
    let mut pool = preemptible([("a", json!({}))]);
    pool.run(json!({}));
    for (priority, is_reached) in [(0, false), (1, true)] {
        let mut state = with_unread_jobs(&pool, json!({"priority": priority}));
        assert!(state.plan(0, 0).is_empty());
        assert_eq!(state.wants_reads(), is_reached);
    }
}

#[test]
fn nothing_takes_the_room_of_a_job_that_may_be_among_the_unread_of_its_family() {
    let mut pool = preemptible([("a", json!({}))]);
    pool.enqueue(json!({"priority": 1}));
    for (job, is_unread) in [(7, false), (12, true)] {
        let mut state = with_unread_jobs(&pool, json!({}));
        let room = HeldRoom {
            class: keyed_class(3),
            workers: vec![pool.database.workers[0].id],
            devices: Vec::new(),
            victims: Vec::new(),
        };
        state
            .remember(Memory { notes: vec![Note::HeldRoom { job: job.into(), room: Some(room) }], grants: Vec::new() });
        assert_eq!((state.plan(0, 0).is_empty(), state.wants_reads()), (is_unread, is_unread));
    }
}
