//! Backlogs in which each job has its own key, priority, tenant or amount, and which schedulers read only in part.

use super::*;

/// Options as expressions over `n`, in no order of their own.
const OWN_KEY: &str = "jsonb_build_object('concurrency_key', 'k' || n)";
const OWN_PRIORITY: &str = "jsonb_build_object('priority', 1000 + n * 7919 % 5003)";
const OWN_TENANT: &str = "jsonb_build_object('tenant', 't' || n)";
const OWN_AMOUNT: &str =
    "jsonb_build_object('resources', jsonb_build_object('memory', 1000000 + n * 7919 % 5003 * 20))";

async fn roomy_worker(db: &Db, slots: u32) -> SqlWorker {
    db.worker("w", json!({"slots": slots, "resources": {"memory": 10_500_000}})).await
}

/// The ids of the running jobs, in the order in which they were placed.
async fn running_jobs(db: &Db) -> Vec<Value> {
    db.column("select job_id from slotwise.attempts where outcome is null order by assignment").await
}

/// What each of some rounds starts, with a new scheduler for each. Half of the running jobs end in between.
async fn starts(db: &Db) -> Vec<Vec<Value>> {
    let worker = roomy_worker(db, 40).await;
    let mut rounds = Vec::new();
    for _ in 0..5 {
        db.round().await;
        rounds.push(running_jobs(db).await);
        for held in worker.held().await.iter().step_by(2) {
            assert!(worker.complete(held).await);
        }
    }
    rounds
}

#[tokio::test]
async fn jobs_start_in_the_order_that_they_would_if_every_class_were_read() {
    let hot_key_first = "jsonb_build_object('concurrency_key', 'k' || case when n < 300 then 0 else n % 90 end)";
    let keys_of_tenants =
        "jsonb_build_object('concurrency_key', 'k' || n, 'tenant', 't' || n / 200, 'priority', n % 2)";
    let backlogs =
        [(500, hot_key_first), (500, keys_of_tenants), (500, OWN_PRIORITY), (500, OWN_AMOUNT), (2100, OWN_TENANT)];
    for (count, options) in backlogs {
        let (in_families, apart) = (Db::new().await, Db::new().await);
        for db in [&in_families, &apart] {
            load(db, 3, "jsonb_build_object('queue', 'other')").await;
            load(db, count, options).await;
            load(db, 3, "jsonb_build_object('tenant', 'late', 'priority', n - 2)").await;
        }
        // As the first release stored them, each class a family of its own.
        apart
            .execute(
                "update slotwise.job set class = md5(class::text)::uuid;
                 update slotwise.queue_item set class = md5(class::text)::uuid",
            )
            .await;
        let expected = starts(&apart).await;
        assert!(expected.iter().all(|round| round.len() > 5), "{options}: {expected:?}");
        assert_eq!(starts(&in_families).await, expected, "{options}");
    }
}

#[tokio::test]
async fn a_backlog_that_cannot_start_is_judged_without_being_read() {
    for options in [OWN_KEY, OWN_PRIORITY, OWN_TENANT, OWN_AMOUNT] {
        let db = Db::new().await;
        let last = load(&db, 2500, options).await;
        db.round().await;
        assert_eq!(db.explain(last).await["reason"], "no_worker", "{options}");

        let worker = roomy_worker(&db, 1).await;
        let unrelated = db.enqueue(json!({"kind": "other"})).await;
        db.worker("x", json!({"kinds": ["other"]})).await;
        db.round().await;
        assert_eq!((worker.held().await.len(), db.state(unrelated).await), (1, json!("running")));
        assert_shows(&db.explain(last).await, &json!({"reason": "busy", "shortfall": {"slots": 1}}));
        let demand = db.rows("select reason, sum(waiting) as waiting from slotwise.demand group by reason").await;
        assert_eq!(demand, [json!({"reason": "busy", "waiting": 2499})], "{options}");
        assert_eq!(db.value("select queued from slotwise.queues").await, 2499);
        assert_eq!(db.value("select count(*) < 30 from slotwise.verdict").await, true, "{options}");
    }
}

#[tokio::test]
async fn an_unread_job_is_said_to_wait_for_its_key() {
    let db = Db::new().await;
    db.worker("w", json!({})).await;
    let free = load(&db, 300, OWN_KEY).await;
    let limited = db.enqueue(json!({"concurrency_key": "k1"})).await;
    // The second scheduler has not placed the key's first job.
    for _ in 0..2 {
        db.round().await;
        assert_eq!(db.explain(limited).await["reason"], "concurrency_limit");
        let demand = db.rows("select reason, waiting from slotwise.demand order by reason").await;
        let expected =
            [json!({"reason": "busy", "waiting": 299}), json!({"reason": "concurrency_limit", "waiting": 1})];
        assert_eq!(demand, expected);
    }
    assert_eq!(db.explain(free).await["reason"], "busy");
}

#[tokio::test]
async fn an_unread_job_is_told_exactly_what_its_own_amount_lacks() {
    let db = Db::new().await;
    db.worker("w", json!({"slots": 2, "resources": {"memory": 1_000_200}})).await;
    let last = load(&db, 300, "jsonb_build_object('resources', jsonb_build_object('memory', 1000000 + n))").await;
    db.round().await;
    let explained = async |n: i64| db.explain(last - 300 + n).await;
    assert_eq!(explained(1).await["reason"], "running");
    assert_shows(&explained(200).await, &json!({"reason": "busy", "shortfall": {"memory": 1_000_001}}));
    assert_shows(&explained(207).await, &json!({"reason": "too_large", "shortfall": {"memory": 7}}));
    let demand = "select sum(waiting) from slotwise.demand group by reason order by reason";
    assert_eq!(db.column(demand).await, [199, 100]);
}

#[tokio::test]
async fn a_running_scheduler_keeps_the_order_of_what_arrives_singly_and_in_lists() {
    let db = Db::new().await;
    let _replica = replica(&db);
    let rising = |from: i32| format!("jsonb_build_object('priority', {from} + n)");
    let judged = async |job| eventually_eq(async || db.explain(job).await["reason"].take(), "no_worker").await;
    judged(load(&db, 300, &rising(1000)).await).await;
    for list in 0..20 {
        load(&db, 20, &rising(2000 + 20 * list)).await;
    }
    load(&db, 100, &rising(500)).await;
    let highest = db.enqueue(json!({"priority": 9000})).await;
    assert!(operate(&db, "cancel", highest).await);

    let worker = db.worker("w", json!({"slots": 800})).await;
    eventually_eq(async || worker.held().await.len(), 800).await;
    let by_priority = db.column("select id from slotwise.jobs where state = 'running' order by priority desc").await;
    assert_eq!(by_priority, running_jobs(&db).await);
}

#[tokio::test]
async fn a_scheduler_that_finds_more_news_than_it_reads_misses_nothing() {
    let db = Db::new().await;
    let _replica = replica(&db);
    let worker = db.worker("w", json!({"slots": 2})).await;
    db.enqueue(json!({})).await;
    next_held(&worker).await;

    let open = db.begin().await;
    open.execute("select slotwise._publish_classes(array_agg(gen_random_uuid()), array_agg(n)) from generate_series(1, 60000::bigint) n")
        .await;
    let job = open.enqueue(json!({"tenant": "t"})).await;
    open.commit().await;
    eventually_eq(async || db.state(job).await, "running").await;
}

#[tokio::test]
async fn a_large_family_gets_a_reservation_even_if_its_first_jobs_cannot_ask() {
    for homeless in [0, 20] {
        let db = Db::new().await;
        configure_pool(&db, json!({"reserve_after": "0"})).await;
        db.worker("w", json!({"slots": 2})).await;
        db.enqueue(json!({})).await;
        db.round().await;
        db.enqueue_many(vec![json!({"slots": 2, "sticky_worker": "gone", "sticky": "hard"}); homeless]).await;
        load(&db, 300, &format!("{OWN_KEY} || '{{\"slots\": 2}}'")).await;
        let small = db.enqueue(json!({})).await;
        db.round().await;
        assert_eq!(db.explain(small).await["reason"], "reserved", "{homeless}");
    }
}

#[tokio::test]
async fn an_unread_job_that_fits_one_worker_is_not_too_large_by_another() {
    let db = Db::new().await;
    for (name, x, y) in [("wide", 32_768, 31_000), ("tall", 31_000, 32_000)] {
        db.worker(name, json!({"resources": {"x": x, "y": y}})).await;
        db.enqueue(json!({})).await;
    }
    let last = load(&db, 40, "jsonb_build_object('resources', jsonb_build_object('x', 30800 + n, 'y', 31500))").await;
    db.round().await;
    assert_eq!(db.explain(last).await["reason"], "busy");
}

#[tokio::test]
async fn health_names_a_large_family_that_no_worker_takes() {
    let db = Db::new().await;
    load(&db, 300, OWN_KEY).await;
    db.execute("update slotwise.queue_item set ready_at = now() - interval '1 hour'").await;
    db.round().await;
    assert_eq!(db.value("select count(*) from slotwise.health where problem = 'stuck_jobs'").await, 1);
}
