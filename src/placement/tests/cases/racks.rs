//! Gangs that stay within one value of a label.

use serde_json::{Value, json};

use crate::placement::{
    Reason, SECOND,
    tests::harness::pool::{Pool, pool},
};

fn in_rack(rack: &str, slots: u32) -> Value {
    json!({"slots": slots, "labels": {"rack": rack}})
}

fn gang(members: u32) -> Value {
    json!({"gang": members, "gang_within": "rack"})
}

/// Rack x has workers a and b, rack y has c and d. Each has two slots, in which run jobs of its own.
fn full_racks(job: Value) -> Pool {
    let mut pool = pool([("a", "x"), ("b", "x"), ("c", "y"), ("d", "y")].map(|(name, rack)| (name, in_rack(rack, 2))));
    for name in ["a", "c", "b", "d", "a", "c", "b", "d"] {
        let mut job = job.clone();
        job["sticky_worker"] = name.into();
        pool.run(job);
        pool.pass(1);
    }
    pool
}

#[test]
fn a_gang_takes_the_best_worker_whose_rack_has_room_and_stays_there() {
    let unlabelled = json!({"slots": 9});
    let mut pool = pool([("a", in_rack("x", 4)), ("b", in_rack("y", 2)), ("c", in_rack("y", 3)), ("d", unlabelled)]);
    pool.enqueue_many(2, gang(5));
    pool.enqueue(gang(3));
    assert_eq!(pool.workers_taken().concat(), "cccbbaaa");
}

#[test]
fn a_reservation_gathers_room_in_the_nearest_rack_and_leaves_the_other_in_use() {
    let mut pool = full_racks(json!({}));
    pool.configure(|settings| settings.reserve_after = SECOND);
    pool.enqueue(gang(4));
    pool.enqueue_many(9, json!({}));
    pool.pass(SECOND);
    pool.finish_all("c");
    pool.finish_one("a");
    assert_eq!(pool.workers_taken(), ["a"]);
    pool.finish_all("d");
    assert_eq!(pool.workers_taken().concat(), "ccdd");
}

#[test]
fn victims_are_all_in_one_rack() {
    let mut pool = full_racks(json!({"preemptible": true}));
    pool.enqueue(json!({"gang": 3, "gang_within": "rack", "priority": 1}));
    assert_eq!(pool.victims(), [8, 6, 4].map(Into::into));
    pool.give_way();
    assert_eq!(pool.workers_taken().concat(), "cdd");
}

#[test]
fn held_room_is_given_up_when_one_of_its_workers_changes_racks() {
    let mut pool = full_racks(json!({"preemptible": true}));
    let job = pool.enqueue(json!({"gang": 3, "gang_within": "rack", "priority": 1}));
    pool.round();
    pool.change("c", |worker| _ = worker.labels.insert("rack".into(), "z".into()));
    pool.give_way();
    assert!(!pool.jobs_taken().contains(&job));
}

#[test]
fn a_sticky_gang_waits_for_the_rack_of_its_home_unless_that_is_too_small() {
    let mut pool = full_racks(json!({}));
    pool.worker("lone", in_rack("z", 1));
    let patient = |home| json!({"gang": 3, "gang_within": "rack", "sticky_worker": home, "sticky_wait": i64::MAX});
    let at_a = pool.enqueue(patient("a"));
    pool.enqueue(patient("lone"));
    ["a", "c", "d"].into_iter().for_each(|name| pool.finish_all(name));
    assert_eq!(pool.workers_taken().concat(), "ccd");
    let detail = "waits out sticky_wait for worker a, which has no room for the other members in its rack";
    assert_eq!(pool.verdict(at_a).detail, detail);
    pool.finish_one("b");
    assert_eq!(pool.workers_taken().concat(), "aab");
}

#[test]
fn a_verdict_names_the_best_rack_and_what_it_lacks() {
    let mut pool = full_racks(json!({}));
    pool.worker("small", in_rack("z", 3));
    pool.finish_one("a");
    pool.finish_all("d");
    let mut check = |spec, reason, detail: &str, shortfall| {
        let job = pool.enqueue(spec);
        let verdict = pool.verdict(job);
        assert_eq!((verdict.reason, &*verdict.detail, verdict.shortfall), (reason, detail, shortfall));
    };
    let detail = "needs 4 members of 1 slot each, within one rack; \
        there is room for 2 on the 2 matching workers of the best rack (rack=y)";
    check(gang(4), Reason::Busy, detail, json!({"members": 2, "slots": 2}));
    let detail = "needs 5 members of 1 slot each, within one rack; \
        even when empty, the 2 matching workers of the best rack (rack=x) could hold 4";
    check(gang(5), Reason::TooLarge, detail, json!({"members": 1, "slots": 1}));
    let detail = "needs zone; the 5 workers that handle k have no label zone";
    check(json!({"gang": 2, "gang_within": "zone"}), Reason::Labels, detail, json!({}));
}
