//! The view `usage` and `queues.held`, against the attempts' own times.

use super::*;

const USED: &str = "select coalesce(sum(seconds), 0) from slotwise.usage where resource = 'gpu'";
/// Open attempts count up to the time of the statement, as in the view.
const HELD_BY_ATTEMPTS: &str = "
    select sum((j.resources ->> 'gpu')::numeric * extract(epoch from coalesce(a.finished_at, statement_timestamp()) - a.assigned_at))
    from slotwise.attempts a join slotwise.jobs j on j.id = a.job_id";

async fn gpu_worker(db: &Db, name: &str) -> SqlWorker {
    db.worker(name, json!({"slots": 8, "resources": {"gpu": 8, "memory": "64Gi", "slots": 4}})).await
}

async fn assert_usage_is_exact(db: &Db) {
    let both = db.row(format!("select ({USED}) as used, ({USED}) - ({HELD_BY_ATTEMPTS}) = 0 as is_exact")).await;
    assert!(both["is_exact"] == true && both["used"].as_f64() > Some(0.0), "{both}");
}

/// Makes it as if the open attempts had begun at this time, with no scheduler since.
async fn began_at(db: &Db, time: &str) {
    db.execute(format!(
        "with moved as (update slotwise.assignment set assigned_at = {time} returning id)
         update slotwise.meter set counted_until = {time} where assignment in (select id from moved)"
    ))
    .await;
}

#[tokio::test]
async fn a_long_job_is_split_at_the_hour_whether_or_not_a_scheduler_has_counted_it() {
    let db = Db::new().await;
    let worker = gpu_worker(&db, "a").await;
    db.enqueue(json!({"queue": "red", "tenant": "ann", "resources": {"gpu": 2, "memory": "1Ki", "slots": 0.5}})).await;
    db.round().await;
    began_at(&db, "date_trunc('hour', now(), 'UTC') - interval '150 minutes'").await;
    // Its hours begin at half past.
    let reader = db.connect().await;
    reader.execute("set time zone 'Asia/Kolkata'").await;
    let hours = "select array[pool, queue, tenant, resource, seconds::text] from slotwise.usage order by hour, resource limit 6";
    let row = |resource, seconds| json!(["default", "red", "ann", resource, seconds]);
    let half_hour = [row("gpu", "3600"), row("memory", "1843200"), row("resource.slots", "900")];
    let whole_hour = [row("gpu", "7200"), row("memory", "3686400"), row("resource.slots", "1800")];
    let expected = [half_hour, whole_hour].concat();

    for completes in [false, true, false] {
        assert_eq!(reader.column(hours).await, expected);
        assert_usage_is_exact(&db).await;
        db.round().await;
        assert_usage_is_exact(&db).await;
        if completes {
            worker.complete_all().await;
        }
    }
    assert_eq!(db.value("select count(*) from slotwise.meter").await, 0);
}

#[tokio::test]
async fn members_daemons_and_failed_attempts_count_once_with_any_number_of_replicas() {
    let db = Db::new().await;
    let _replicas = [replica(&db), replica(&db), replica(&db)];
    let old_life = gpu_worker(&db, "a").await;
    db.call("put_daemon", json!({"name": "warm", "kind": "task", "resources": {"gpu": 1}})).await;
    eventually_eq(async || old_life.held().await.len(), 1).await;
    db.enqueue(json!({"gang": 2, "resources": {"gpu": 2}})).await;
    let flaky = db.enqueue(eager(json!({"slots": 2, "resources": {"gpu": 0.5}}))).await;
    db.enqueue(json!({})).await;
    eventually_eq(async || old_life.held().await.len(), 5).await;
    assert_eq!(db.value("select held from slotwise.queues").await, json!({"gpu": 5.5, "slots": 6}));
    assert_eq!(db.value("select count(*) from slotwise.meter").await, 4);

    assert!(old_life.fail(&old_life.held().await[3], "flaky").await);
    eventually_eq(async || db.outcomes(flaky).await.len(), 2).await;
    began_at(&db, "now() - interval '2 hours'").await;
    assert_usage_is_exact(&db).await;

    let new_life = db.worker("a", json!({"slots": 8, "resources": {"gpu": 8}, "take_over": true})).await;
    tokio::join!(db.round(), db.round());
    assert_usage_is_exact(&db).await;
    db.call("stop_daemon", json!({"name": "warm"})).await;
    tokio::join!(db.round(), old_life.complete_all());
    new_life.complete_all().await;
    db.round().await;
    assert_usage_is_exact(&db).await;
    assert_eq!(db.value("select held from slotwise.queues").await, json!({}));
}

#[tokio::test]
async fn an_attempt_keeps_the_queue_and_amounts_that_it_ran_with() {
    let db = Db::new().await;
    let worker = gpu_worker(&db, "a").await;
    let job = db.enqueue(json!({"queue": "red", "resources": {"gpu": 1}, "retry_delay": "1 hour"})).await;
    db.round().await;
    worker.fail(&worker.only_held().await, "out of memory").await;
    db.call("update_job", json!({"job_id": job, "queue": "blue", "resources": {"gpu": 4}, "delay": "0"})).await;
    db.round().await;
    worker.complete_all().await;
    let amounts = "
        select trim_scale(sum(u.seconds) / extract(epoch from a.finished_at - a.assigned_at))
        from slotwise.attempts a join slotwise.usage u on u.queue = (array['red', 'blue'])[a.attempt]
        group by a.attempt, a.assigned_at, a.finished_at order by a.attempt";
    assert_eq!(db.column(amounts).await, [1, 4]);
}

#[tokio::test]
async fn retention_removes_a_job_only_once_it_is_counted() {
    let db = Db::new().await;
    configure_queue(&db, json!({"retention": "0"})).await;
    let worker = gpu_worker(&db, "a").await;
    let jobs = db.enqueue_many([json!({"resources": {"gpu": 3}}), json!({})]).await;
    db.round().await;
    worker.complete_all().await;
    let held = db.value(HELD_BY_ATTEMPTS).await;
    db.execute("select slotwise._run_sweep(slotwise.schema_revision(), 'retention', null)").await;
    assert_eq!(states(&db, &jobs).await, ["completed", "removed"]);
    rounds_until(&db, async || states(&db, &jobs).await, ["removed"; 2]).await;
    assert_eq!(db.value(USED).await, held);
}

#[tokio::test]
async fn time_that_was_counted_while_a_report_was_uncommitted_is_taken_back() {
    let db = Db::new().await;
    let worker = gpu_worker(&db, "a").await;
    db.enqueue(json!({"resources": {"gpu": 1}})).await;
    db.round().await;
    began_at(&db, "now() - interval '1 hour'").await;
    let report = json!({"worker": worker.id, "assignment": worker.only_held().await["assignment"]});
    let handler = db.begin().await;
    assert_eq!(handler.call("complete", report).await, true);
    db.round().await;
    handler.commit().await;
    let overshot = "select m.counted_until > h.finished_at from slotwise.meter m, slotwise.history h";
    assert_eq!(db.value(overshot).await, true);
    assert_usage_is_exact(&db).await;
    db.round().await;
    assert_usage_is_exact(&db).await;
}

#[tokio::test]
async fn hours_are_kept_for_400_days() {
    let db = Db::new().await;
    let worker = gpu_worker(&db, "a").await;
    db.enqueue(json!({"resources": {"gpu": 1}})).await;
    db.round().await;
    began_at(&db, "now() - 402 * interval '24 hours'").await;
    worker.complete_all().await;
    db.round().await;
    let oldest = "select floor(extract(epoch from now() - min(hour)) / 86400) from slotwise.usage";
    assert_eq!(db.value(oldest).await, 400);
}
