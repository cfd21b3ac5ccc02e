//! Backlogs of many rows, also behind rows that are locked or have to stay.

use super::*;

#[tokio::test]
async fn jobs_that_fall_due_together() {
    let db = fresh().await;
    load(&db, BACKLOG, r#"'{"delay": "1 day"}'"#).await;
    db.execute("update slotwise.deferred_item set ready_at = now()").await;
    let application = lock_first_half(&db, "deferred_item", "job_id").await;
    long_walk(&db, "due").await;
    assert_eq!(rows_in(&db, "queue_item").await, BACKLOG / 2);
    application.rollback().await;
    walk(&db, "due").await;
    assert_eq!(rows_in(&db, "queue_item").await, BACKLOG);
}

#[tokio::test]
async fn queued_and_deferred_jobs_that_expire_together() {
    let db = fresh().await;
    load(&db, 2 * BACKLOG, "jsonb_build_object('schedule_timeout', '1 day', 'delay', n % 2 || ' days')").await;
    db.execute(
        "update slotwise.queue_item set expires_at = now(); update slotwise.deferred_item set expires_at = now()",
    )
    .await;
    let _application = lock_first_half(&db, "queue_item", "job_id").await;
    long_walk(&db, "expiry").await;
    assert_eq!(db.count("expired").await, u64::from(BACKLOG + BACKLOG / 2));
}

#[tokio::test]
async fn jobs_that_time_out_and_the_stops_that_they_leave() {
    let db = fresh().await;
    let worker = running(&db, BACKLOG, r#"'{"timeout": "1 day"}'"#).await;
    db.execute("update slotwise.assignment set deadline = now() - job_id * interval '1 ms'").await;
    long_walk(&db, "timeouts").await;
    long_walk(&db, "served_stops").await;
    assert_eq!(rows_in(&db, "stop").await, BACKLOG);
    worker.complete_all().await;
    long_walk(&db, "served_stops").await;
    assert_eq!(rows_in(&db, "stop").await, 0);
}

#[tokio::test]
async fn cancellations_of_gangs_and_the_gangs_that_they_end() {
    let db = fresh().await;
    let worker = running(&db, BACKLOG / 4, r#"'{"gang": 4}'"#).await;
    db.execute("insert into slotwise.cancellation select id from slotwise.job").await;
    long_walk(&db, "cancellations").await;
    assert_eq!(obey_stops(&worker).await, BACKLOG as usize);
    long_walk(&db, "gangs").await;
    assert_eq!(db.count("cancelled").await, u64::from(BACKLOG / 4));
    walk(&db, "cancellations").await;
    assert_eq!(rows_in(&db, "cancellation").await, 0);
}

#[tokio::test]
async fn a_broken_gang_behind_many_that_run() {
    let db = fresh().await;
    let worker = running(&db, BACKLOG, r#"'{"gang": 2}'"#).await;
    let last = worker.held().await.into_iter().max_by_key(|held| held["job_id"].as_i64()).unwrap();
    assert!(worker.fail(&last, "boom").await);
    long_walk(&db, "gangs").await;
    assert_eq!(obey_stops(&worker).await, 1);
}

#[tokio::test]
async fn the_assignments_of_a_lost_worker() {
    let db = fresh().await;
    running(&db, BACKLOG, "'{}'").await.call("deregister_worker", json!({})).await;
    let application = lock_first_half(&db, "assignment", "id").await;
    long_walk(&db, "lost").await;
    assert_eq!(rows_in(&db, "queue_item").await, BACKLOG / 2);
    application.rollback().await;
    walk(&db, "lost").await;
    assert_eq!(rows_in(&db, "queue_item").await, BACKLOG);
    assert_eq!(rows_in(&db, "worker where cleared").await, 1);
}

#[tokio::test]
async fn a_fleet_that_dies_with_its_daemons() {
    let db = fresh().await;
    configure_pool(&db, json!({"unhealthy_after": "1 hour", "evict_after": "1 hour"})).await;
    register(&db, BACKLOG, "null").await;
    db.call("put_daemon", json!({"name": "warm", "kind": "task"})).await;
    db.round().await;
    db.execute(
        "update slotwise.epoch set hearing_since = now() - interval '1 day';
         update slotwise.heartbeat set heard_at = now() - interval '1 day'",
    )
    .await;
    shrink_budget(&db, "1 hour").await;
    let application = lock_first_half(&db, "worker", "id").await;
    let evict = "select slotwise._evict_workers(gen_random_uuid(), slotwise._micros(now()), false)";
    assert_eq!(db.value(evict).await, PASS_ROWS / 2);
    application.rollback().await;
    // By these statistics no life has ended, so to sort all that have looks cheap.
    db.execute("analyze slotwise.worker").await;
    while db.value(evict).await != 0 {}

    long_walk(&db, "lost").await;
    long_walk(&db, "daemons").await;
    assert_eq!(rows_in(&db, "daemon_run where ending = 'lost'").await, BACKLOG);
    db.call("stop_daemon", json!({"name": "warm"})).await;
    long_walk(&db, "old_daemon_runs").await;
    assert_eq!(rows_in(&db, "daemon_run").await, 0);

    for (age, left) in [("2 hours", BACKLOG), ("2 days", 0)] {
        db.execute(format!("update slotwise.worker set ended_at = ended_at - interval '{age}'")).await;
        long_walk(&db, "old_lives").await;
        assert_eq!(rows_in(&db, "worker").await, left);
    }
}

#[tokio::test]
async fn finished_jobs_in_one_list_and_in_many_queues() {
    for job in ["'{}'", "jsonb_build_object('queue', 'q' || n)"] {
        let db = fresh().await;
        load(&db, BACKLOG, job).await;
        db.call("cancel_jobs", json!({})).await;
        walk(&db, "retention").await;
        assert_eq!(rows_in(&db, "job").await, BACKLOG);
        db.execute("select slotwise.configure_queue(name, failed_retention => '0') from slotwise.queues").await;
        let _application = lock_first_half(&db, "job", "id").await;
        long_walk(&db, "retention").await;
        assert_eq!(rows_in(&db, "job").await, BACKLOG / 2);
    }
}

/// Settles dependencies pass by pass, each within the budget of rows, until none changes anything.
async fn settle(db: &Db, mut parents: Value) -> i64 {
    shrink_budget(db, "1 hour").await;
    let sql = db.connect().await;
    for passes in 0.. {
        let query = format!("select * from slotwise._settle_dependencies(array{parents}::bigint[])");
        let (mut pass, reads) = with_reads(&sql, query).await;
        assert_few_reads(&reads, "dependencies");
        if pass["changed"] == false {
            return passes;
        }
        parents = pass["left_over"].take();
    }
    unreachable!()
}

#[tokio::test]
async fn the_children_of_a_parent_that_fails_and_is_then_removed() {
    let db = fresh().await;
    let parent = db.enqueue(json!({"queue": "parents"})).await;
    load(&db, BACKLOG, &format!(r#"'{{"depends_on": [{parent}]}}'"#)).await;
    operate(&db, "cancel", parent).await;
    assert!(settle(&db, json!([parent])).await > 1);
    assert_eq!(db.count("cancelled").await, u64::from(BACKLOG + 1));

    configure_queue(&db, json!({"queue": "parents", "failed_retention": "0"})).await;
    walk(&db, "retention").await;
    assert_eq!(rows_in(&db, "job").await, BACKLOG + 1);
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    long_walk(&db, "retention").await;
    assert_eq!([rows_in(&db, "job").await, rows_in(&db, "dependency").await], [0, 0]);
}

#[tokio::test]
async fn a_parent_whose_many_children_have_completed() {
    let db = fresh().await;
    let worker = running(&db, 1, r#"'{"queue": "parents"}'"#).await;
    load(&db, BACKLOG, &format!(r#"'{{"depends_on": {:?}}}'"#, worker.complete_all().await)).await;
    db.round().await;
    worker.complete_all().await;
    configure_queue(&db, json!({"queue": "parents", "retention": "0"})).await;
    long_walk(&db, "retention").await;
    assert_eq!([rows_in(&db, "job").await, rows_in(&db, "dependency").await], [BACKLOG, 0]);
}

#[tokio::test]
async fn the_many_parents_of_a_job_that_is_kept_and_then_removed() {
    let db = fresh().await;
    let last = load(&db, BACKLOG, r#"'{"queue": "parents"}'"#).await;
    db.enqueue(json!({"depends_on": Vec::from_iter(1..=last)})).await;
    db.call("cancel_jobs", json!({})).await;
    configure_queue(&db, json!({"queue": "parents", "failed_retention": "0"})).await;
    long_walk(&db, "retention").await;
    assert_eq!(rows_in(&db, "job").await, BACKLOG + 1);

    configure_queue(&db, json!({"failed_retention": "0"})).await;
    walk(&db, "retention").await;
    db.execute("update slotwise.finished_batch set finished_at = now()").await;
    walk(&db, "retention").await;
    assert_eq!([rows_in(&db, "job").await, rows_in(&db, "dependency").await], [0, 0]);
}

#[tokio::test]
async fn a_cancellation_down_a_long_chain() {
    let db = fresh().await;
    let first = chain(&db, BACKLOG).await;
    operate(&db, "cancel", first).await;
    assert!(settle(&db, json!([first])).await > 1);
    assert_eq!(db.count("cancelled").await, u64::from(BACKLOG));
}

async fn enqueue_with_an_event_each(sql: &Sql) {
    sql.execute(format!("select slotwise.enqueue('task') from generate_series(1, {BACKLOG})")).await;
}

#[tokio::test]
async fn a_feed_that_nobody_folded() {
    let db = fresh().await;
    let worker = running(&db, 3, "'{}'").await;
    worker.complete_all().await;
    let application = db.begin().await;
    enqueue_with_an_event_each(&application).await;
    enqueue_with_an_event_each(&db).await;

    let a_minute_passes = "update slotwise.epoch set marked_at = marked_at - interval '1 minute'";
    db.execute(format!("{a_minute_passes}, mark = pg_current_snapshot()")).await;
    application.commit().await;
    shrink_budget(&db, "1 hour").await;
    // A replica that dies after one pass loses nothing.
    assert!(!db.row(pass_of("feed", &Value::Null)).await["resume_at"].is_null());
    assert!(rows_in(&db, "event").await.as_u64() > Some(BACKLOG.into()));
    db.execute(a_minute_passes).await;
    long_walk(&db, "feed").await;
    assert_eq!(rows_in(&db, "event").await, 0);
    assert_eq!(db.value("select completed from slotwise.worker_tally").await, 3);
}

#[tokio::test]
async fn a_fold_leaves_the_events_of_a_transaction_that_was_open() {
    let db = fresh().await;
    let application = db.begin().await;
    enqueue_with_an_event_each(&application).await;
    db.enqueue(json!({})).await;
    db.execute("update slotwise.epoch set marked_at = now() - interval '1 minute', mark = pg_current_snapshot()").await;
    application.commit().await;
    walk(&db, "feed").await;
    assert_eq!(rows_in(&db, "event").await, BACKLOG);
}

#[tokio::test]
async fn sticky_keys_with_long_histories() {
    let db = fresh().await;
    load(&db, 2 * BACKLOG, "jsonb_build_object('sticky_key', 'key' || n % 2)").await;
    db.call("cancel_jobs", json!({})).await;
    db.enqueue(json!({"sticky_key": "key1"})).await;
    db.execute(format!(
        "update slotwise.history set finished_at = now() - interval '2 days';
         insert into slotwise.sticky_binding
         select 'default', 'key' || n, 'a', now() - interval '2 days' - n * interval '1 second'
         from generate_series(0, {BACKLOG}) n"
    ))
    .await;
    long_walk(&db, "old_bindings").await;
    assert_eq!(db.column("select sticky_key from slotwise.sticky_binding").await, ["key1"]);
}

#[tokio::test]
async fn small_records_that_have_served() {
    let db = fresh().await;
    configure_queue(&db, json!({"rate_limit": 9, "rate_period": "1 day"})).await;
    let long_ago = "now() - interval '2 days'";
    for (sweep, table, row) in [
        ("old_backpressure", "backpressure", "gen_random_uuid(), at"),
        ("old_replicas", "scheduler", "gen_random_uuid(), 'gone', '0', at, at, at"),
        ("old_minutes", "queue_minute", "'q' || n, at, 0, 0, 0, 0, 0"),
        ("old_grants", "rate_grant", "'default', at, 1"),
    ] {
        db.execute(format!(
            "insert into slotwise.{table} select {row} from generate_series(0, {BACKLOG}) n,
                 lateral (select case n when 0 then now() + interval '1 hour' else {long_ago} end) as made (at)"
        ))
        .await;
        long_walk(&db, sweep).await;
        assert_eq!(rows_in(&db, table).await, 1, "{table}");
    }
}

#[tokio::test]
async fn meters_of_running_and_ended_attempts_and_the_hours_that_they_leave() {
    let db = fresh().await;
    let worker = db.worker("a", json!({"slots": 1000, "resources": {"cpu": 1000}})).await;
    load(&db, BACKLOG, "jsonb_build_object('tenant', 't' || n, 'resources', '{\"cpu\": 1}'::jsonb)").await;
    db.round().await;
    db.execute("update slotwise.meter set counted_until = now() - interval '2 hours'").await;
    long_walk(&db, "usage").await;
    assert_eq!(db.value("select count(distinct tenant) from slotwise.usage_hour").await, BACKLOG);
    worker.complete_all().await;
    long_walk(&db, "usage").await;
    assert_eq!(rows_in(&db, "meter").await, 0);
    db.execute("update slotwise.usage_hour set hour = hour - interval '401 days'").await;
    long_walk(&db, "old_usage").await;
    assert_eq!(rows_in(&db, "usage_hour").await, 0);
}
