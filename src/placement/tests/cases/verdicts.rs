//! What `explain` is told.

use serde_json::{Value, json};

use crate::placement::{
    Condition, Reason,
    tests::harness::pool::{Pool, pool},
};

/// Two workers, each with one free slot and 1.5 free `cpu`.
fn fleet() -> Pool {
    let worker =
        |vram| json!({"slots": 2, "labels": {"vram": vram}, "resources": {"cpu": 4}, "devices": {"gpu": ["0"]}});
    let mut pool = pool([("a", worker("24")), ("b", worker("16"))]);
    pool.queue("held", json!({"paused": true}));
    pool.queue("slow", json!({"rate_limit": 1}));
    pool.enqueue(json!({"resources": {"cpu": 2.5}, "concurrency_key": "x"}));
    pool.enqueue(json!({"resources": {"cpu": 2.5}, "queue": "slow"}));
    pool.round();
    pool
}

#[track_caller]
fn check(job: Value, reason: Reason, detail: &str, shortfall: Value) {
    let mut pool = fleet();
    let job = pool.enqueue(job);
    let verdict = pool.verdict(job);
    assert_eq!((verdict.reason, verdict.detail.as_str(), verdict.shortfall), (reason, detail, shortfall));
}

#[test]
fn a_pause_comes_before_all_else() {
    check(json!({"queue": "held", "kind": "x"}), Reason::Paused, "queue held is paused", json!({}));
}

#[test]
fn a_kind_without_workers_is_named() {
    let detail = "no live worker in the pool of queue default handles x";
    check(json!({"kind": "x", "requires": ["zone exists"]}), Reason::NoWorker, detail, json!({}));
}

#[test]
fn the_failing_term_is_set_against_the_labels_there_are() {
    let detail = "needs vram>=40; the 2 workers that handle k have vram 16, 24";
    check(json!({"requires": ["vram ge 40"], "slots": 9}), Reason::Labels, detail, json!({}));
    let detail = "needs zone in (a,b); the 1 worker that handles k and meets the terms before it has no label zone";
    check(json!({"requires": ["vram gt 20", "zone in a b"]}), Reason::Labels, detail, json!({}));
}

#[test]
fn bytes_get_a_suffix_in_the_sentence_and_stay_exact_in_the_shortfall() {
    let bytes = 20_u64 << 30;
    let mut pool = fleet();
    let job = pool.enqueue(json!({"resources": {"memory": bytes}}));
    let verdict = pool.verdict(job);
    assert!(verdict.detail.starts_with("needs 1 slot, memory 20Gi;"), "{}", verdict.detail);
    assert_eq!(verdict.shortfall["memory"], bytes);
}

#[test]
fn a_resource_named_slots_or_members_keeps_its_own_amount() {
    let mut pool = fleet();
    let job =
        pool.enqueue(json!({"slots": 4, "gang": 3, "resources": {"slots": 5, "members": 6, "resource.slots": 7}}));
    let lacking =
        json!({"slots": 2, "members": 3, "resource.slots": 5, "resource.members": 6, "resource.resource.slots": 7});
    assert_eq!(pool.verdict(job).shortfall, lacking);
}

#[test]
fn a_job_too_large_is_told_what_an_empty_worker_lacks() {
    let detail = "needs 4 slots, cpu 5.5; even when empty, the closest of 2 matching workers lacks 2 slots, cpu 1.5";
    let job = json!({"slots": 4, "resources": {"cpu": 5.5}, "concurrency_key": "x"});
    check(job, Reason::TooLarge, detail, json!({"slots": 2, "cpu": 1.5}));
    let detail = "needs 1 slot, gpu 1.5; gpu is a device: a job gets whole units, or a share of one";
    check(json!({"resources": {"gpu": 1.5}}), Reason::TooLarge, detail, json!({"gpu": 0.5}));
}

#[test]
fn a_gang_is_told_how_many_members_lack_room() {
    let detail = "needs 5 members of 1 slot each, one to a worker; even when empty, 2 matching workers could hold 2";
    check(json!({"gang": 5, "gang_spread": true}), Reason::TooLarge, detail, json!({"members": 3, "slots": 3}));
    let detail = "needs 3 members of 1 slot each; there is room for 2 on 2 matching workers";
    check(json!({"gang": 3}), Reason::Busy, detail, json!({"members": 1, "slots": 1}));
}

#[test]
fn limits_come_before_stickiness_and_room() {
    let job = json!({"queue": "slow", "sticky_worker": "gone", "sticky_hard": true, "slots": 2});
    check(job, Reason::RateLimit, "queue slow is at its rate limit of 1 job in 1 s", json!({}));
    let detail = "concurrency key x is at its limit of 1 running job";
    check(json!({"queue": "slow", "concurrency_key": "x"}), Reason::ConcurrencyLimit, detail, json!({}));
}

#[test]
fn a_sticky_job_is_told_what_its_home_lacks() {
    let hard = |home| json!({"sticky_worker": home, "sticky_hard": true, "slots": 2});
    check(hard("gone"), Reason::Sticky, "waits for worker gone, which is not online", json!({}));
    check(hard("a"), Reason::Sticky, "waits for worker a, which has no room", json!({"slots": 1}));
}

#[test]
fn a_busy_fleet_is_measured_by_its_closest_worker() {
    let detail = "needs 1 slot, cpu 2; the closest of 2 matching workers lacks cpu 0.5";
    check(json!({"resources": {"cpu": 2}}), Reason::Busy, detail, json!({"cpu": 0.5}));
}

#[test]
fn a_job_behind_a_reservation_is_reserved_and_its_holder_is_busy() {
    let mut pool = fleet();
    pool.configure(|settings| settings.reserve_after = 0);
    let [large, small] = [json!({"gang": 4}), json!({})].map(|spec| pool.enqueue(spec));
    assert_eq!([large, small].map(|job| pool.verdict(job).reason), [Reason::Busy, Reason::Reserved]);
}

#[test]
fn a_verdict_follows_the_fleet() {
    let mut pool = fleet();
    let job = pool.enqueue(json!({"requires": ["vram ge 40"]}));
    assert_eq!(pool.verdict(job).reason, Reason::Labels);
    pool.worker("c", json!({"labels": {"vram": "80"}, "condition": "draining"}));
    assert!(pool.verdict(job).detail.ends_with("is draining, unhealthy or paused"));
    pool.set_condition("c", Condition::Ready);
    assert_eq!(pool.verdicts(), []);
    assert_eq!(pool.jobs_taken(), [job]);
}

#[test]
fn a_detail_is_bounded() {
    let mut pool = fleet();
    let job = pool.enqueue(json!({"requires": [format!("zone in {}", "é".repeat(5000))]}));
    assert!(pool.verdict(job).detail.len() <= 1000);
}
