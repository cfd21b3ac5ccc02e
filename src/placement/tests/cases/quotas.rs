//! Maxima, guarantees as bounds and as an order, and fairness by usage.

use serde_json::json;

use crate::placement::{Fairness, Obstacle, Reason, Restart, SECOND, tests::harness::pool::pool};

#[test]
fn a_job_over_a_maximum_delays_no_other_and_is_told_the_amounts() {
    let mut pool = pool([("a", json!({"slots": 9, "resources": {"gpu": 4}}))]);
    pool.queue("red", json!({"max_resources": {"gpu": 3}}));
    let large = pool.enqueue_many(2, json!({"queue": "red", "resources": {"gpu": 2}}));
    assert_eq!(pool.jobs_taken(), large[..1]);
    pool.pass(60 * SECOND);
    let verdict = pool.verdict(large[1]);
    assert_eq!((verdict.reason, verdict.obstacle), (Reason::Quota, Some(Obstacle::MaxResources)));
    assert_eq!(verdict.detail, "queue red would pass its max_resources of gpu (2 held of 3, 2 needed)");
    assert_eq!(verdict.shortfall, json!({"gpu": 1}));
    let other = pool.run(json!({"resources": {"gpu": 2}}));
    pool.finish(other);
    pool.finish(large[0]);
    assert_eq!(pool.jobs_taken(), large[1..]);
}

#[test]
fn a_job_that_alone_passes_a_quota_is_told_so_with_or_without_a_worker() {
    for (setting, obstacle) in [
        ("max_resources", Obstacle::AboveMaxResources),
        ("tenant_max_resources", Obstacle::AboveTenantMaxResources),
        ("guarantee", Obstacle::AboveGuarantee),
    ] {
        let mut pool = pool([]);
        pool.queue("default", json!({setting: {"slots": 3}}));
        let (job, fitting) = (pool.enqueue(json!({"gang": 4})), pool.enqueue(json!({})));
        let verdict = pool.verdict(job);
        assert_eq!((verdict.reason, &verdict.obstacle), (Reason::Quota, &Some(obstacle)));
        assert!(verdict.detail.ends_with("slots (3 in all, 4 needed)"), "{}", verdict.detail);
        assert_eq!(pool.verdict(fitting).reason, Reason::NoWorker);
        pool.worker("a", json!({"slots": 9}));
        assert_eq!(pool.jobs_taken(), [fitting]);
        assert_eq!(pool.verdict(job), verdict);
    }
}

#[test]
fn a_gang_counts_all_its_members_and_a_daemon_nothing() {
    let mut pool = pool([("a", json!({"slots": 9}))]);
    pool.queue("default", json!({"max_resources": {"slots": 5}}));
    pool.daemon("d", 1, Restart::Always, json!({"slots": 3}));
    let gangs = pool.enqueue_many(2, json!({"gang": 3}));
    assert_eq!(pool.jobs_taken(), gangs[..1]);
    pool.finish_one("a");
    assert_eq!(pool.jobs_taken(), gangs[1..]);
}

#[test]
fn each_tenant_has_its_own_maximum() {
    let mut pool = pool([("a", json!({"slots": 9}))]);
    pool.queue("default", json!({"tenant_max_resources": {"slots": 1}}));
    let [first, second] = ["t", "u"].map(|tenant| pool.enqueue_many(2, json!({"tenant": tenant})));
    assert_eq!(pool.jobs_taken(), [first[0], second[0]]);
    assert_eq!(pool.verdict(first[1]).obstacle, Some(Obstacle::TenantMaxResources));
    pool.finish(second[0]);
    assert_eq!(pool.jobs_taken(), [second[1]]);
}

#[test]
fn a_lowered_maximum_stops_nothing_and_holds_back_only_those_who_ask() {
    let mut pool = pool([("a", json!({"slots": 9, "resources": {"gpu": 4}}))]);
    pool.run(json!({"resources": {"gpu": 2}, "preemptible": true}));
    pool.queue("default", json!({"max_resources": {"gpu": 0}}));
    pool.enqueue(json!({"resources": {"gpu": 1}}));
    assert!(pool.round().is_empty());
    pool.run(json!({}));
}

#[test]
fn a_resource_called_slots_is_named_apart() {
    let mut pool = pool([("a", json!({"slots": 9, "resources": {"slots": 9}}))]);
    pool.queue("default", json!({"max_resources": {"resource.slots": 1}}));
    pool.run(json!({"slots": 2}));
    let job = pool.enqueue(json!({"resources": {"slots": 3}}));
    assert_eq!(pool.verdict(job).shortfall, json!({"resource.slots": 2}));
}

#[test]
fn only_preemptible_jobs_borrow_beyond_a_guarantee() {
    let mut pool = pool([("a", json!({"slots": 9}))]);
    pool.queue("default", json!({"guarantee": {"slots": 1}}));
    let firm = pool.enqueue_many(2, json!({}));
    let borrower = pool.enqueue(json!({"preemptible": true}));
    assert_eq!(pool.jobs_taken(), [firm[0], borrower]);
    assert_eq!(pool.verdict(firm[1]).obstacle, Some(Obstacle::Guarantee));
}

#[test]
fn jobs_within_a_guarantee_go_before_any_priority() {
    let mut pool = pool([("a", json!({"slots": 3}))]);
    pool.queue("red", json!({"guarantee": {"slots": 2}, "preemptible": true}));
    let urgent = pool.enqueue_many(3, json!({"priority": 9}));
    let red = pool.enqueue_many(3, json!({"queue": "red"}));
    assert_eq!(pool.jobs_taken(), [red[0], red[1], urgent[0]]);
    assert!(pool.round().is_empty());
}

#[test]
fn a_job_within_a_guarantee_goes_first_once_a_borrower_has_moved_its_key() {
    let mut pool = pool([("a", json!({"queues": ["default"]})), ("b", json!({"slots": 2}))]);
    pool.queue("default", json!({"guarantee": {"slots": 2}, "strategy": "pack"}));
    let within = pool.enqueue_many(2, json!({"sticky_key": "k", "sticky_hard": true}));
    let borrowers = pool.enqueue_many(2, json!({"queue": "other", "priority": 1, "sticky_key": "k"}));
    assert_eq!(pool.jobs_taken(), [within[0], borrowers[0], within[1]]);
}

#[test]
fn by_usage_small_jobs_get_as_much_as_large_ones() {
    let mut pool = pool([("a", json!({"slots": 100, "resources": {"gpu": 16}}))]);
    pool.configure(|settings| settings.fairness = Fairness::Usage);
    let large = pool.enqueue_many(4, json!({"queue": "large", "resources": {"gpu": 8}}));
    let small = pool.enqueue_many(20, json!({"queue": "small", "resources": {"gpu": 1}}));
    assert_eq!(pool.jobs_taken(), [&large[..1], &small[..8]].concat());
}

#[test]
fn by_usage_weights_divide_shares_and_tenants_level_out() {
    let mut pool = pool([("a", json!({"slots": 8}))]);
    pool.configure(|settings| settings.fairness = Fairness::Usage);
    pool.queue("heavy", json!({"weight": 3}));
    let light = pool.enqueue_many(9, json!({}));
    let [first, second] = ["t", "u"].map(|tenant| pool.enqueue_many(9, json!({"queue": "heavy", "tenant": tenant})));
    let mut taken = pool.jobs_taken();
    taken.sort_unstable();
    assert_eq!(taken, [&light[..2], &first[..3], &second[..3]].concat());
}

#[test]
fn by_usage_a_tenant_that_comes_to_hold_the_least_reserves_ahead_of_the_others() {
    let mut pool = pool([("a", json!({"slots": 7}))]);
    pool.configure(|settings| settings.fairness = Fairness::Usage);
    let [_, _, most] =
        [("v", 1), ("t", 2), ("u", 3)].map(|(tenant, slots)| pool.run(json!({"tenant": tenant, "slots": slots})));
    ["t", "u"].into_iter().for_each(|tenant| _ = pool.enqueue(json!({"tenant": tenant, "slots": 5})));
    pool.pass(60 * SECOND);
    assert!(pool.round().is_empty());
    pool.finish(most);
    pool.enqueue(json!({"tenant": "v"}));
    assert_eq!(pool.jobs_taken(), []);
}
