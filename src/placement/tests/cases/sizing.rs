//! How many workers a provisioner needs.

use serde_json::{Value, json};

use crate::placement::{
    Condition, FleetOutline, PoolSnapshot, SECOND, WaitingClass,
    sizing::Sizing,
    tests::harness::{
        pool::{Pool, pool},
        specs::class,
    },
};

/// Sizes an empty fleet beside the workers of `pool`.
fn size<const N: usize>(pool: &Pool, waiting: [(Value, u32); N], may_add: u32, max_workers: u32) -> Sizing {
    size_of(
        json!({"kinds": ["k"], "slots": 4, "resources": {"cpu": "2000"}, "labels": {"rack": "new"}}),
        pool,
        waiting,
        may_add,
        max_workers,
    )
}

pub fn size_of<const N: usize>(
    template: Value,
    pool: &Pool,
    waiting: [(Value, u32); N],
    may_add: u32,
    max_workers: u32,
) -> Sizing {
    let database = &pool.database;
    let class = |(first_job, (spec, jobs)): (i64, (Value, u32))| WaitingClass {
        spec: class(&spec),
        homes: database
            .bindings
            .get(spec["sticky_key"].as_str().unwrap_or_default())
            .into_iter()
            .flatten()
            .map(|name| name.as_str().into())
            .collect(),
        jobs,
        first_job: first_job.into(),
        since: 0,
        reserved: false,
    };
    let snapshot = PoolSnapshot {
        now: database.now,
        settings: database.settings.clone(),
        memory: database.memory(),
        workers: database.workers.clone(),
        holdings: database.holdings.clone(),
        classes: (0..).zip(waiting).map(class).collect(),
    };
    let template = &serde_json::from_value(template).unwrap();
    snapshot.size(&FleetOutline { template, names: Default::default(), staying: Vec::new(), may_add, max_workers })
}

fn needed<const N: usize>(waiting: [(Value, u32); N], max_workers: u32) -> u32 {
    size(&Pool::default(), waiting, max_workers, max_workers).added
}

/// How many jobs count, as each takes a whole worker.
fn startable<const N: usize>(pool: &Pool, mut waiting: [(Value, u32); N]) -> u32 {
    waiting.iter_mut().for_each(|(spec, _)| spec["slots"] = 4.into());
    size(pool, waiting, 100, 100).added
}

#[test]
fn the_scarcest_amount_decides() {
    assert_eq!(needed([(json!({}), 10)], 100), 3);
    assert_eq!(needed([(json!({"resources": {"cpu": 1}}), 10)], 100), 5);
    assert_eq!(needed([(json!({}), u32::MAX)], 7), 7);
}

#[test]
fn small_jobs_fill_the_gaps_that_large_ones_leave() {
    assert_eq!(needed([(json!({}), 3), (json!({"slots": 3}), 3)], 100), 3);
}

#[test]
fn jobs_that_such_workers_cannot_run_count_for_nothing() {
    let unfit = [json!({"kind": "x"}), json!({"requires": ["gpu exists"]}), json!({"slots": 5})];
    assert_eq!(needed(unfit.map(|spec| (spec, 9)), 100), 0);
}

#[test]
fn gangs_count_whole_or_not_at_all() {
    let spread = json!({"gang": 3, "gang_spread": true});
    assert_eq!(needed([(spread.clone(), 4)], 100), 3);
    assert_eq!(needed([(spread, 4)], 2), 0);
    assert_eq!(needed([(json!({"gang": 12}), 2)], 5), 3);
}

#[test]
fn a_gang_within_a_rack_counts_on_the_room_of_one_rack_only() {
    let in_rack = |rack, slots| json!({"slots": slots, "labels": {"rack": rack}});
    let pool = pool([("a", in_rack("x", 7)), ("b", in_rack("y", 8)), ("c", in_rack("new", 4))]);
    let added = |label, jobs| size(&pool, [(json!({"gang": 8, "gang_within": label}), jobs)], 9, 9).added;
    assert_eq!([1, 2, 3].map(|jobs| added("rack", jobs)), [0, 1, 3]);
    assert_eq!(added("zone", 3), 0);
}

#[test]
fn a_key_counts_for_the_homes_that_it_may_still_have() {
    let mut pool = pool([("home", json!({"slots": 4}))]);
    let job = |homes, tenant| json!({"sticky_key": "m", "sticky_hard": true, "sticky_homes": homes, "tenant": tenant});
    assert_eq!(startable(&pool, [(job(3, "t"), 2), (job(3, "u"), 9)]), 2, "one of the three fits on the idle worker");
    pool.run(job(3, "t"));
    assert_eq!([1, 3].map(|homes| startable(&pool, [(job(homes, "t"), 9)])), [0, 2]);
}

#[test]
fn a_gang_without_room_asks_for_a_fleet_that_could_hold_it() {
    let least = |max_workers| size(&Pool::default(), [(json!({"gang": 9}), 1)], 0, max_workers).least;
    assert_eq!([2, 3, 100].map(least), [0, 3, 3]);
}

#[test]
fn limits_leave_what_the_running_jobs_do_not_use_and_classes_share_that() {
    let mut pool = pool([("other", json!({"slots": 2}))]);
    let keyed = |tenant| json!({"tenant": tenant, "concurrency_key": "key", "concurrency_limit": 5});
    pool.queue("default", json!({"rate_limit": 9}));
    pool.enqueue_many(2, keyed("a"));
    pool.round();
    assert_eq!(startable(&pool, [(keyed("a"), 2), (keyed("b"), 20)]), 3);
    assert_eq!(startable(&pool, [(keyed("a"), 20), (json!({}), 20)]), 7);
    pool.pass(SECOND);
    assert_eq!(startable(&pool, [(json!({}), 20)]), 9);
    pool.queue("default", json!({"concurrency_limit": 6}));
    assert_eq!(startable(&pool, [(json!({}), 20)]), 4);
    pool.queue("default", json!({"paused": true}));
    assert_eq!(startable(&pool, [(json!({}), 20)]), 0);
}

#[test]
fn sticky_jobs_count_only_where_a_round_would_let_them_go_to_a_new_worker() {
    let mut pool = pool([("home", json!({"slots": 4}))]);
    let patient = || [(json!({"sticky_worker": "home", "sticky_wait": SECOND}), 5)];
    assert_eq!(startable(&pool, patient()), 0);
    pool.set_condition("home", Condition::Draining);
    assert_eq!(startable(&pool, patient()), 5);
    assert_eq!(startable(&pool, [(json!({"sticky_worker": "home", "sticky_hard": true}), 5)]), 0);
    assert_eq!(startable(&pool, [(json!({"sticky_key": "unbound", "sticky_hard": true}), 5)]), 1);
}

#[test]
fn jobs_that_would_pass_a_quota_are_no_demand() {
    let mut pool = pool([("a", json!({"slots": 4}))]);
    pool.queue("default", json!({"max_resources": {"slots": 16}}));
    pool.queue("shared", json!({"tenant_max_resources": {"slots": 8}}));
    pool.queue("firm", json!({"guarantee": {"slots": 4}}));
    pool.run(json!({"slots": 4}));
    assert_eq!(startable(&pool, [(json!({}), 2), (json!({"priority": 1}), 2)]), 3);
    assert_eq!(startable(&pool, ["t", "u"].map(|tenant| (json!({"queue": "shared", "tenant": tenant}), 9))), 4);
    assert_eq!(
        startable(&pool, [(json!({"queue": "firm"}), 9), (json!({"queue": "firm", "preemptible": true}), 2)]),
        3
    );
}
