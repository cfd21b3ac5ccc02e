//! Cancels, timeouts, evictions and replacements, as a handler meets them.

use std::{sync::mpsc, thread, time::Duration};

use slotwise::Error;

use super::*;

/// A worker whose handler ends when it is told to.
fn obedient(handlers: &ControlledHandlers) -> WorkerBuilder {
    let handlers = handlers.clone();
    Worker::builder("w").grace_period(Duration::MAX).handle(move |_: Task, context| {
        handlers.note_start(&context);
        async move {
            context.cancellation_token().cancelled().await;
            Err::<(), _>(anyhow::anyhow!("told to stop"))
        }
    })
}

#[tokio::test]
async fn a_cancel_or_a_timeout_reaches_the_handler() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, obedient(&handlers)).await;
    let cancelled = db.enqueue(json!({})).await;
    handlers.started(1).await;
    db.call("cancel", json!({"job_id": cancelled})).await;
    assert_eq!(finished(&db, cancelled).await["state"], "cancelled");

    let slow = db.enqueue(json!({"timeout": "1s", "max_attempts": 1})).await;
    assert_fails(&db, slow, "timed out").await;
}

#[tokio::test]
async fn a_handler_that_ignores_its_token_is_aborted_and_its_slot_reused() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::from_millis(100))).await;
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    handlers.started(1).await;
    db.call("cancel", json!({"job_id": ids[0]})).await;
    handlers.started(2).await;

    handlers.let_finish(1);
    assert_eq!(finished(&db, ids[0]).await["state"], "cancelled");
    assert_eq!(finished(&db, ids[1]).await["state"], "completed");
}

#[tokio::test]
async fn kill_after_takes_the_place_of_the_grace_period_at_a_stop() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let worker = handlers.worker().grace_period(Duration::MAX).kill_after(Duration::from_millis(100));
    let _running = RunningWorker::start(&db, worker).await;
    let job = db.enqueue(json!({})).await;
    handlers.started(1).await;
    db.call("cancel", json!({"job_id": job})).await;
    assert_eq!(finished(&db, job).await["state"], "cancelled");
}

#[tokio::test]
async fn a_job_stopped_before_it_starts_never_does() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().prefetch(2)).await;
    let ids = db.enqueue_many(vec![json!({}); 3]).await;
    handlers.started(1).await;
    eventually_eq(async || db.count("running").await, 3).await;
    db.call("cancel", json!({"job_id": ids[1]})).await;
    assert_eq!(finished(&db, ids[1]).await["state"], "cancelled");

    handlers.let_finish(3);
    eventually_eq(async || db.count("completed").await, 2).await;
    assert_eq!(handlers.jobs(), [ids[0], ids[2]]);
}

#[tokio::test]
async fn a_handler_that_blocks_the_only_thread_stops_no_heartbeat_and_no_cancel() {
    let db = Db::new().await;
    evict_quickly(&db).await;
    let _scheduler = db.spawn(&["scheduler"]);
    let (started, start) = mpsc::channel();
    let worker = Worker::builder("w").handle(move |_: Task, context| {
        started.send(()).unwrap();
        while !context.is_cancelled() {
            thread::sleep(Duration::from_millis(5));
        }
        async { Ok("noticed") }
    });
    let shutdown = CancellationToken::new();
    let _stop = shutdown.drop_guard_ref();
    let run = worker.run(db.pool.clone(), shutdown.clone());
    thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(run));

    let id = db.enqueue(json!({})).await;
    eventually(async || start.try_recv().is_ok()).await;
    heartbeats(&db, 5).await;
    db.call("cancel", json!({"job_id": id})).await;
    assert_eq!(finished(&db, id).await["result"], "noticed");
    assert_eq!(db.outcomes(id).await, ["completed"]);
}

#[tokio::test]
async fn an_evicted_worker_registers_again_only_when_its_handlers_have_ended() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::MAX)).await;
    let id = db.enqueue(json!({})).await;
    let first = handlers.started(1).await;
    db.call("evict_worker", json!({"name": "w"})).await;
    soon(first.cancelled()).await;
    eventually_eq(async || db.outcomes(id).await, ["lost"]).await;
    db.round().await;
    assert_eq!(worker_row(&db).await["status"], "offline");

    handlers.let_finish(2);
    eventually_eq(async || db.outcomes(id).await, ["lost", "completed"]).await;
}

#[tokio::test]
async fn an_evicted_worker_leaves_a_name_that_was_taken_while_its_handlers_ended() {
    for take_over in [false, true] {
        let (db, handlers) = (Db::new().await, ControlledHandlers::new());
        let mut running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::MAX)).await;
        db.enqueue(json!({})).await;
        let context = handlers.started(1).await;
        db.call("evict_worker", json!({"name": "w"})).await;
        soon(context.cancelled()).await;
        let successor = db.worker("w", json!({"take_over": take_over})).await;

        handlers.let_finish(1);
        let ended = running.ended().await;
        assert!(if take_over { ended.is_ok() } else { matches!(ended, Err(Error::Replaced(_))) }, "{ended:?}");
        assert_eq!(successor.heartbeat().await["status"], "active");
    }
}

#[tokio::test]
async fn a_worker_that_is_taken_over_also_runs_what_it_prefetched_and_then_returns() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let mut running = RunningWorker::start(&db, handlers.worker().prefetch(1)).await;
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    let context = handlers.started(1).await;
    let life = worker_row(&db).await["id"].take();
    let shutdown = CancellationToken::new();
    let _stop = shutdown.drop_guard_ref();
    tokio::spawn(echo().slots(3).take_over(true).run(db.pool.clone(), shutdown.clone()));
    eventually(async || worker_row(&db).await["id"] != life).await;
    assert_eq!(finished(&db, db.enqueue(json!({"payload": "new"})).await).await["result"], "new");
    assert!(!context.is_cancelled());

    handlers.let_finish(2);
    running.ended().await.unwrap();
    assert_eq!(handlers.jobs(), ids);
    assert_eq!(db.column("select outcome from slotwise.attempts").await, ["completed"; 3]);
}

#[tokio::test]
async fn a_status_from_a_later_release_is_logged_and_ends_no_job() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    db.execute(
        "alter function slotwise.heartbeat rename to known_heartbeat;
         create function slotwise.heartbeat(uuid, jsonb)
         returns table (status text, stop bigint[], next_in interval, taken_over boolean, epoch bigint) language sql
         as $$ select 'dormant', stop, next_in, taken_over, epoch from slotwise.known_heartbeat($1, $2) $$",
    )
    .await;
    let (worker, _scheduler) = (commands.worker(&db.url, "w", &[]).spawn(), db.spawn(&["scheduler"]));
    let id = db.enqueue(json!({})).await;
    worker.logs("dormant").await;
    commands.let_all_finish();
    eventually_eq(async || db.outcomes(id).await, ["completed"]).await;
}

#[tokio::test]
async fn a_replaced_worker_stops_its_handlers_and_fails() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let mut running = RunningWorker::start(&db, obedient(&handlers)).await;
    db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    let successor = db.worker("w", json!({})).await;

    assert!(matches!(running.ended().await, Err(Error::Replaced(name)) if name == "w"));
    assert!(context.is_cancelled());
    assert_eq!(successor.heartbeat().await["status"], "active");
}
