//! Many events, queues, pools, schedules or children add no work where they have no part.

use super::*;

const EVENTS: i64 = 20_000;

/// In one transaction, as many enqueues with no scheduler leave them.
async fn add_events(sql: &Sql) {
    sql.execute(format!(
        "insert into slotwise.event (topic, subject, number) select 'class', gen_random_uuid(), n from generate_series(1, {EVENTS}) n"
    ))
    .await;
}

/// Runs `query` as a transaction, and returns its row and how much it added to one of Postgres's counts of an index.
async fn with_count(sql: &Sql, count: &str, index: &str, query: &str) -> (Value, i64) {
    let count = format!("select pg_stat_get_xact_{count}('slotwise.{index}'::regclass)");
    sql.execute("begin").await;
    let (before, row, after) = (sql.value(&count).await, sql.row(query).await, sql.value(&count).await);
    sql.execute("commit").await;
    (row, after.as_i64().unwrap() - before.as_i64().unwrap())
}

#[tokio::test]
async fn the_feed_does_not_read_the_events_of_an_open_transaction() {
    let db = fresh().await;
    let sql = db.connect().await;
    let feed_from_now = async || {
        let position = sql.row("select * from slotwise._feed_position()").await;
        let (snapshot, generation) = (position["snapshot"].as_str().unwrap(), &position["generation"]);
        let feed = format!("slotwise._feed_since('{snapshot}', {generation}, '{{}}', null)");
        format!("select count(*) from {feed} where topic = 'class'")
    };
    let from_before = feed_from_now().await;
    let application = db.begin().await;
    add_events(&application).await;
    db.enqueue(json!({})).await;
    let from_meanwhile = feed_from_now().await;

    for (feed, others) in [(&from_before, 1), (&from_meanwhile, 0)] {
        let (read, entries) = with_count(&sql, "tuples_returned", "event_by_xid", feed).await;
        assert_eq!((&read["count"], entries), (&json!(others), others));
    }
    application.commit().await;
    assert_eq!([sql.value(from_before).await, sql.value(from_meanwhile).await], [EVENTS + 1, EVENTS]);
}

#[tokio::test]
async fn the_forecast_does_not_read_the_batches_of_an_open_transaction() {
    let db = fresh().await;
    let (sql, application) = (db.connect().await, db.begin().await);
    load(&application, BACKLOG, "jsonb_build_object('batch', 'b' || n)").await;
    let forecast = "select count(*) from slotwise._forecast(0) where sweep = 'batches'";
    assert_eq!(with_count(&sql, "tuples_returned", "batch_change_pkey", forecast).await, (json!({"count": 0}), 0));
    application.commit().await;
    assert_eq!(sql.value(forecast).await, 1);
}

#[tokio::test]
async fn views_and_a_starting_replica_read_only_the_events_that_count() {
    let db = Db::new().await;
    configure_queue(&db, json!({"retention": "0"})).await;
    let worker = running(&db, 5, "'{}'").await;
    for held in worker.held().await {
        worker.fail(&held, "boom").await;
    }
    add_events(&db).await;
    db.execute("analyze slotwise.event").await;

    let sql = db.connect().await;
    for source in ["_load_workers(null)", "workers", "queues", "health where problem = 'failing_queue'"] {
        let (rows, reads) = with_reads(&sql, format!("select * from slotwise.{source}")).await;
        assert!(rows.is_object(), "{source}");
        assert_few_reads(&reads, source);
    }
}

#[tokio::test]
async fn the_fold_does_not_walk_one_transactions_events_again_and_again() {
    let db = fresh().await;
    add_events(&db).await;
    db.execute("update slotwise.epoch set marked_at = now() - interval '1 minute', mark = pg_current_snapshot()").await;
    let (sql, mut position, mut entries) = (db.connect().await, Value::Null, 0);
    while entries == 0 || !position.is_null() {
        let (mut pass, of_pass) =
            with_count(&sql, "tuples_returned", "event_by_xid", &pass_of("feed", &position)).await;
        (position, entries) = (pass["resume_at"].take(), entries + of_pass);
    }
    assert_eq!(rows_in(&db, "event").await, 0);
    assert!(entries < 3 * EVENTS, "{entries}");
}

#[tokio::test]
async fn retention_scans_consecutive_jobs_together_and_leaves_those_in_between() {
    let db = fresh().await;
    let mut kept = Vec::new();
    let worker = db.worker("a", json!({"slots": 1000})).await;
    for _ in 0..2 {
        load(&db, BACKLOG / 2, "'{}'").await;
        kept.push(db.enqueue(json!({"queue": "kept"})).await);
    }
    db.round().await;
    worker.complete_all().await;
    configure_queue(&db, json!({"retention": "0"})).await;
    // A parent is listed again when its last child goes.
    db.execute("insert into slotwise.finished_batch values ('default', true, now(), '{1}')").await;

    let (_, probes) =
        with_count(&db.connect().await, "numscans", "job_pkey", &pass_of("retention", &Value::Null)).await;
    assert!(probes < 20, "{probes}");
    assert_eq!(db.column("select id from slotwise.jobs order by id").await, kept);
    assert_eq!(rows_in(&db, "finished_batch where queue = 'default'").await, 0);
}

/// Queues that each have a finished job which is not yet due for removal.
async fn add_empty_queues(db: &Db, count: u32) {
    db.execute(format!(
        "insert into slotwise.finished_batch select 'q' || n, true, now(), array[-n] from generate_series(1, {count}) n"
    ))
    .await;
}

/// Makes the sweep add a row to the table `walk` as each walk or lap begins.
async fn count_walks(db: &Db, sweep: &str) {
    db.execute(format!(
        "create table if not exists walk (sweep text);
         alter function slotwise._sweep_{sweep} rename to _counted_{sweep};
         create function slotwise._sweep_{sweep}(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
         language sql as $$
             insert into public.walk select '{sweep}' where after ->> 0 is null;
             select * from slotwise._counted_{sweep}(after, max_rows, max_bytes) $$"
    ))
    .await;
}

async fn walks(db: &Db, sweep: &str) -> u64 {
    db.value(format!("select count(*) from walk where sweep = '{sweep}'")).await.as_u64().unwrap()
}

#[tokio::test]
async fn retention_looks_less_often_at_thousands_of_empty_queues() {
    let db = Db::new().await;
    add_empty_queues(&db, 5_000).await;
    for sweep in ["retention", "gangs"] {
        count_walks(&db, sweep).await;
    }
    let _replica = replica(&db);
    // The two have the same period.
    eventually_eq(async || walks(&db, "gangs").await >= 4, true).await;
    assert!((1..=2).contains(&walks(&db, "retention").await));
}

#[tokio::test]
async fn a_backlog_for_retention_takes_few_laps_past_empty_queues() {
    let db = fresh().await;
    add_empty_queues(&db, 2 * BACKLOG).await;
    load(&db, BACKLOG, "'{}'").await;
    db.call("cancel_jobs", json!({})).await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    count_walks(&db, "retention").await;
    walk(&db, "retention").await;
    assert_eq!((rows_in(&db, "job").await, walks(&db, "retention").await), (json!(0), 2));
}

#[tokio::test]
async fn a_pools_memory_is_loaded_without_reading_every_queue() {
    let db = fresh().await;
    db.execute(format!("select slotwise.configure_queue('q' || n, weight => 2) from generate_series(1, {BACKLOG}) n"))
        .await;
    let (_, reads) = with_reads(&db.connect().await, "select slotwise._load_memory('default')".to_owned()).await;
    assert_few_reads(&reads, "memory");
}

#[tokio::test]
async fn a_job_in_a_quiet_pool_waits_for_few_rounds_of_busy_ones() {
    const POOLS: u32 = 30;
    let db = Db::new().await;
    db.execute(format!(
        "select slotwise.register_worker(name, '{{task}}', pool => name)
         from generate_series(0, {POOLS}) n, coalesce('busy' || nullif(n, 0), 'quiet') name,
             slotwise.configure_pool(name, unhealthy_after => '1 hour', evict_after => '1 hour'),
             slotwise.configure_queue(name, pool => name)"
    ))
    .await;
    load(&db, 3 * POOLS, &format!("jsonb_build_object('queue', 'busy' || n % {POOLS} + 1)")).await;
    let _replica = replica(&db);
    let all_hold = async |count: u32| eventually_eq(async || rows_in(&db, "assignment").await, count).await;
    let complete_all = "select slotwise.complete(worker, id) from slotwise.assignment";
    let enqueue = "select slotwise.enqueue('task', queue => 'quiet')";
    all_hold(POOLS).await;
    db.execute(complete_all).await;
    all_hold(POOLS).await;
    // It has had the latest round, and comes last by name too.
    db.execute(enqueue).await;
    all_hold(POOLS + 1).await;

    db.execute(format!("{complete_all}; {enqueue}")).await;
    all_hold(POOLS + 1).await;
    let ahead = rows_in(&db, "assignment where id < (select id from slotwise.assignment where queue = 'quiet')").await;
    assert!(ahead.as_u64() <= Some(4), "{ahead}");
}

#[tokio::test]
async fn a_delayed_job_waits_for_one_pass_of_the_schedules_that_are_due_with_it() {
    let db = Db::new().await;
    let delayed = db.enqueue(json!({"delay": "1 day"})).await;
    db.execute(format!(
        r#"select slotwise.put_schedule('s' || n, '@daily', '{{"kind": "tick"}}') from generate_series(1, {BACKLOG}) n;
           update slotwise.schedule set covered_until = now() - interval '1 day', next_run_at = now();
           update slotwise.deferred_item set ready_at = now()"#
    ))
    .await;
    shrink_budget(&db, "1 hour").await;
    let _replica = replica(&db);
    eventually_eq(async || rows_in(&db, "queue_item").await, BACKLOG + 1).await;
    let ahead =
        format!("queue_item where age(xmin) > (select age(xmin) from slotwise.queue_item where job_id = {delayed})");
    assert!(rows_in(&db, &ahead).await.as_i64() <= Some(PASS_ROWS));
}

#[tokio::test]
async fn rounds_wait_for_one_step_of_a_large_family() {
    let db = fresh().await;
    let parent = db.enqueue(json!({})).await;
    load(&db, BACKLOG, &format!(r#"'{{"depends_on": [{parent}]}}'"#)).await;
    operate(&db, "cancel", parent).await;
    shrink_budget(&db, "1 hour").await;
    let settled = db.row(format!("select * from slotwise._settle_dependencies(array[{parent}])")).await;
    assert_eq!(settled, json!({"changed": true, "left_over": [parent]}));
    assert_eq!(db.count("cancelled").await, 1 + PASS_ROWS as u64 / 2);
}
