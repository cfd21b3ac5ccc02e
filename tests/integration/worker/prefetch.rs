//! Jobs that wait on a worker for a slot.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn short_jobs_are_prefetched_and_handed_back_without_charge_when_one_turns_out_long() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().auto_prefetch()).await;
    let worker_holds = async || worker_row(&db).await["running"].as_u64().unwrap();

    // Until the handlers stall while jobs wait in extra slots, which takes several tries on a slow machine.
    let mut permitted = 0;
    eventually(async || {
        handlers.let_finish(50);
        permitted += 50;
        db.enqueue_many(vec![json!({"max_attempts": 1}); 60]).await;
        handlers.started(permitted + 1).await;
        eventually_eq(async || (worker_holds().await, worker_row(&db).await["prefetch"].take()), (1, json!(0))).await;
        db.value("select count(*) from slotwise.attempts where outcome = 'released'").await != 0
    })
    .await;

    let waiting = db.count("queued").await as usize;
    let other = db.worker("other", json!({"slots": 10_000})).await;
    eventually_eq(async || other.held_jobs().await.len(), waiting).await;
    assert_eq!((db.count("failed").await, handlers.jobs().len()), (0, permitted + 1));
}

#[tokio::test]
async fn extra_slots_are_given_up_when_no_jobs_come() {
    let db = Db::new().await;
    let _running = RunningWorker::start(&db, echo().auto_prefetch()).await;
    eventually(async || {
        db.enqueue_many(vec![json!({}); 10]).await;
        worker_row(&db).await["prefetch"] != 0
    })
    .await;
    eventually_eq(async || worker_row(&db).await["prefetch"].take(), 0).await;
    assert_eq!(worker_row(&db).await["slots"], 1);
}
