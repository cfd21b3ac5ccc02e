//! How handlers are run, and what their return values mean.

use std::time::Duration;

use anyhow::{Context as _, anyhow};
use serde::{Deserialize, Serialize};
use slotwise::Job;

use super::*;

#[derive(Serialize, Deserialize)]
struct Double(i64);

impl Job for Double {
    const KIND: &str = "double";
}

#[tokio::test]
async fn each_kind_goes_to_its_handler() {
    let db = Db::new().await;
    let _running = RunningWorker::start(&db, echo().handle(|Double(number), _| async move { Ok(number * 2) })).await;
    let ids = db.enqueue_many([json!({"payload": {"a": "é"}}), json!({"kind": "double", "payload": 21})]).await;
    assert_eq!(finished(&db, ids[0]).await["result"], json!({"a": "é"}));
    assert_eq!(finished(&db, ids[1]).await["result"], 42);
}

#[tokio::test]
async fn an_error_a_panic_or_a_bad_payload_fails_that_job_only() {
    let db = Db::new().await;
    let worker = Worker::builder("w").prefetch(10).handle(|Double(number), _| {
        assert!(number != 1, "before the future");
        async move {
            assert!(number != 2, "inside the future, with {number}");
            (number != 3).then_some(number).ok_or(anyhow!("the cause")).context("the step")
        }
    });
    let payloads = [json!(1), json!(2), json!(3), json!("text"), json!(4)];
    let ids = db.enqueue_many(payloads.map(|payload| json!({"kind": "double", "payload": payload, "max_attempts": 1})));
    let (ids, _running) = (ids.await, RunningWorker::start(&db, worker).await);

    assert_fails(&db, ids[0], "panicked: before the future").await;
    assert_fails(&db, ids[1], "panicked: inside the future, with 2").await;
    assert_fails(&db, ids[2], "the step: the cause").await;
    assert_fails(&db, ids[3], "expected i64").await;
    assert_eq!(finished(&db, ids[4]).await["result"], 4);
}

#[tokio::test]
async fn a_failure_is_retried_unless_the_handler_gives_up() {
    let db = Db::new().await;
    let worker = Worker::builder("w").handle(|Task(give_up), context| async move {
        match (give_up == true, context.attempt()) {
            (true, _) => Err(context.give_up(anyhow!("the cause").context("hopeless"))).context("the step"),
            (false, 1) => Err(anyhow!("once")),
            (false, _) => Ok(context.attempts_left()),
        }
    });
    let _running = RunningWorker::start(&db, worker).await;
    let ids = db.enqueue_many([false, true].map(|give_up| json!({"payload": give_up, "retry_delay": 0}))).await;

    assert_eq!(finished(&db, ids[0]).await["result"], 18);
    assert_eq!(assert_fails(&db, ids[1], "the step: hopeless: the cause").await["attempt"], 1);
}

#[tokio::test]
async fn a_snooze_uses_up_no_attempt_however_long_it_is() {
    let db = Db::new().await;
    let worker = Worker::builder("w").handle(|Task(for_ever), context| async move {
        let delay = if for_ever == true { Duration::MAX } else { Duration::from_millis(1) };
        if context.attempt() < 3 { Err(context.snooze(delay)) } else { Ok(()) }
    });
    let _running = RunningWorker::start(&db, worker).await;
    let ids = db.enqueue_many([true, false].map(|for_ever| json!({"payload": for_ever, "max_attempts": 1}))).await;

    eventually_eq(async || db.outcomes(ids[1]).await, ["released", "released", "completed"]).await;
    assert_eq!(db.state(ids[0]).await, "scheduled");
}

#[tokio::test]
async fn backpressure_pauses_the_worker() {
    let db = Db::new().await;
    let worker = Worker::builder("w").handle(|_: Task, context| async move { Err::<(), _>(context.backpressure()) });
    let _running = RunningWorker::start(&db, worker).await;
    let id = db.enqueue(json!({"max_attempts": 1})).await;
    eventually_eq(async || worker_row(&db).await["status"].take(), "paused").await;
    assert_eq!(db.outcomes(id).await[0], "released");
}

#[tokio::test]
async fn prefetched_jobs_wait_for_a_slot() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().slots(2).prefetch(3)).await;
    db.enqueue_many(vec![json!({}); 8]).await;
    eventually_eq(async || db.count("running").await, 5).await;
    handlers.started(2).await;

    handlers.let_finish(1);
    eventually_eq(async || db.count("completed").await, 1).await;
    assert_eq!(handlers.jobs().len(), 3);
    handlers.let_finish(7);
    eventually_eq(async || db.count("completed").await, 8).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn thousands_of_jobs_each_run_once() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    handlers.let_finish(100_000);
    let ids = db.enqueue_many(vec![json!({}); 12_000]).await;
    let _running = RunningWorker::start(&db, handlers.worker().slots(500).prefetch(4500)).await;
    handlers.started(ids.len()).await;
    eventually_eq(async || db.count("completed").await, 12_000).await;

    let mut ran = handlers.jobs();
    ran.sort_unstable();
    assert_eq!(ran, ids);
}
