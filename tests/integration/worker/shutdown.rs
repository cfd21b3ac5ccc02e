//! How a worker leaves, and what becomes of its jobs.

use std::time::Duration;

use super::*;

#[tokio::test]
async fn a_shutdown_finishes_what_runs_and_hands_back_the_rest() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let mut running = RunningWorker::start(&db, handlers.worker().prefetch(2).grace_period(Duration::MAX)).await;
    let first = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    let prefetched = db.enqueue(json!({"max_attempts": 1})).await;
    eventually_eq(async || db.state(prefetched).await, "running").await;

    running.shutdown.cancel();
    soon(context.shutting_down()).await;
    eventually(async || db.outcomes(prefetched).await[0] == "released").await;
    assert!(!context.is_cancelled());
    handlers.let_finish(2);
    running.ended().await.unwrap();

    assert_eq!((handlers.jobs(), db.state(first).await), (vec![first], json!("completed")));
    eventually_eq(async || db.state(prefetched).await, "queued").await;
    assert_eq!(worker_row(&db).await["status"], "offline");
    assert_eq!(db.worker("w", json!({})).await.heartbeat().await["status"], "active", "the name is not drained");
}

#[tokio::test]
async fn what_outlasts_the_grace_period_is_released_and_not_failed() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let observer = handlers.clone();
    let worker = Worker::builder("w").slots(2).grace_period(Duration::ZERO).handle(move |Task(obeys), context| {
        observer.note_start(&context);
        async move {
            context.cancelled().await;
            anyhow::ensure!(obeys == false, "told to stop");
            std::future::pending::<anyhow::Result<()>>().await
        }
    });
    let mut running = RunningWorker::start(&db, worker).await;
    let ids = db.enqueue_many([true, false].map(|obeys| json!({"payload": obeys, "max_attempts": 1}))).await;
    handlers.started(2).await;

    running.shutdown.cancel();
    running.ended().await.unwrap();
    for id in ids {
        assert_eq!(db.outcomes(id).await[0], "released");
    }
}

#[tokio::test]
async fn a_forced_or_dropped_worker_releases_at_once() {
    let endings: [fn(&RunningWorker); 2] = [|running| running.force.cancel(), |running| running.task.abort()];
    for end in endings {
        let (db, handlers) = (Db::new().await, ControlledHandlers::new());
        let running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::MAX)).await;
        let id = db.enqueue(json!({})).await;
        handlers.started(1).await;

        end(&running);
        eventually_eq(async || worker_row(&db).await["status"].take(), "offline").await;
        assert_eq!(db.outcomes(id).await, ["released"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn restarts_under_load_lose_no_attempt() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    db.enqueue_many(vec![json!({"max_attempts": 1}); 5000]).await;
    for _ in 0..20 {
        let shutdown = CancellationToken::new();
        let stop = shutdown.clone();
        let worker = Worker::builder("w").slots(4).handle(move |_: Task, _| {
            stop.cancel();
            async { Ok(()) }
        });
        soon(worker.run(db.pool.clone(), shutdown)).await.unwrap();
    }
    eventually_eq(async || db.count("running").await, 0).await;
    assert_eq!(db.count("failed").await, 0);
    assert!(db.count("completed").await >= 20);
}
