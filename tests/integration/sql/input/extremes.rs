//! The largest values that are allowed work from end to end.

use super::*;

const AGES: &str = "178000000 years";

/// A name of 255 characters that takes four bytes for each and does not compress.
fn longest_name(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..255).map(|_| rng.char('\u{20000}'..'\u{2A000}')).collect()
}

async fn read_every_view(db: &Db) {
    for view in db.column("select viewname from pg_views where schemaname = 'slotwise'").await {
        db.execute(format!("select * from slotwise.{}", view.as_str().unwrap())).await;
    }
}

#[tokio::test]
async fn the_longest_names_and_the_most_labels_fit_every_index_and_notification() {
    let db = Db::new().await;
    let [name, pool, queue, kind, key] = [1, 2, 3, 4, 5].map(longest_name);
    let labels = serde_json::Map::from_iter((0..1024).map(|n| (longest_name(n), json!(key))));
    configure_queue(&db, json!({"queue": queue, "pool": pool, "strategy": "round_robin", "rate_limit": 9})).await;
    let worker = db.worker(&name, json!({"pool": pool, "kinds": [kind], "labels": labels, "slots": 3})).await;
    db.call("put_daemon", json!({"name": key, "kind": kind, "queue": queue})).await;
    let job = json!({"kind": kind, "queue": queue, "requires": format!("{name}={key}"), "sticky_key": key, "concurrency_key": key});
    db.enqueue_many([&key, &name].map(|other| merged(job.clone(), json!({"unique_key": other, "tenant": other}))))
        .await;
    db.round().await;
    read_every_view(&db).await;

    assert_eq!(db.call("cancel_jobs", json!({"queue": queue})).await, 3);
    assert_eq!(obey_stops(&worker).await, 2);
}

#[tokio::test]
async fn a_worker_is_told_of_thousands_of_stops() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3_000})).await;
    db.enqueue_many(vec![json!({"gang": 1024}); 2]).await;
    db.round().await;
    assert_eq!(db.call("cancel_jobs", json!({})).await, 2);
    assert_eq!(worker.heartbeat().await["stop"].as_array().unwrap().len(), 2048);
}

#[tokio::test]
async fn the_largest_numbers_overflow_nothing() {
    let db = Db::new().await;
    let most = i32::MAX;
    db.execute("select setval('slotwise.job_id', 9223372036854775807 - 4)").await;
    configure_pool(&db, json!({"reserve_after": "0", "max_workers": most})).await;
    configure_queue(&db, json!({"weight": most, "concurrency_limit": most, "rate_limit": most})).await;
    let huge = json!({"slots": most, "resources": {"memory": "10E"}});
    let plain = db.worker("a", huge.clone()).await;
    let liked = db.worker("b", merged(huge.clone(), json!({"labels": {"x": 1, "y": "9".repeat(400)}}))).await;
    liked.call("heartbeat", json!({"usage": {"memory": "1n"}})).await;
    let ids = db
        .enqueue_many([
            json!({"priority": most, "prefers": {"x": most, "y>1": most, "!x": i32::MIN}, "max_attempts": most}),
            merged(huge.clone(), json!({"gang": 1024})),
            merged(huge.clone(), json!({"priority": i32::MIN, "concurrency_key": "k", "concurrency_limit": most})),
            merged(huge, json!({"priority": i32::MIN})),
        ])
        .await;
    db.round().await;
    assert_eq!(ids[3], i64::MAX);
    assert_eq!(db.placed(&ids).await, ["b", "-", "a", "-"]);
    assert_eq!(db.explain(ids[1]).await["reason"], "too_large");
    read_every_view(&db).await;

    assert_eq!(liked.only_held().await["attempts_left"], most - 1);
    plain.complete_all().await;
    db.round().await;
    assert_eq!(plain.complete_all().await, [i64::MAX]);
}

#[tokio::test]
async fn the_longest_times_overflow_nothing() {
    let db = Db::new().await;
    configure_pool(
        &db,
        json!({"unhealthy_after": AGES, "evict_after": AGES, "stop_timeout": AGES, "reserve_after": AGES}),
    )
    .await;
    configure_queue(&db, json!({"rate_limit": 3, "rate_period": AGES, "retention": AGES, "failed_retention": AGES}))
        .await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    let job = json!({
        "retry_delay": AGES, "retry_max_delay": AGES, "timeout": AGES, "schedule_timeout": AGES, "sticky_key": "k",
        "sticky_wait": AGES,
    });
    let when = [json!({}), json!({}), json!({}), json!({}), json!({"delay": AGES}), json!({"run_at": "9999-12-31Z"})];
    let ids = db.enqueue_many(when.map(|when| merged(job.clone(), when))).await;
    db.round().await;
    let held = worker.held().await;
    assert!(worker.fail(&held[0], "later").await);
    assert!(worker.report("release", &held[1], json!({"delay": AGES})).await);
    assert!(worker.complete(&held[2]).await);
    db.round().await;
    assert_eq!(states(&db, &ids).await, ["scheduled", "scheduled", "completed", "queued", "scheduled", "scheduled"]);
    read_every_view(&db).await;
    db.run(&["jobs"]).await;
    db.run(&["status"]).await;
}

#[tokio::test]
async fn the_back_off_after_thousands_of_failures_is_the_maximum() {
    let db = Db::new().await;
    let back_off = format!("select slotwise._back_off({}, '{AGES}', '1 hour')", i32::MAX);
    assert_eq!(db.value(back_off).await, "01:00:00");
}
