//! Why a handler is told to stop.

use std::time::Duration;

use slotwise::StopReason;

use super::*;
use crate::faults::rig::{Cluster, Proxy};

async fn reason(context: &Context) -> StopReason {
    soon(context.cancelled()).await;
    context.stop_reason().unwrap()
}

#[tokio::test]
async fn a_handler_learns_why_the_database_stops_it() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let (_, url) = worker_role(&db).await;
    let _running = RunningWorker::start_at(&db, &url, handlers.worker().slots(9).grace_period(Duration::MAX)).await;
    db.enqueue(json!({})).await;
    let undisturbed = handlers.started(1).await;

    db.enqueue(json!({"timeout": "2s"})).await;
    assert_eq!(reason(&handlers.started(2).await).await, StopReason::TimedOut);

    let cancelled = db.enqueue(json!({"gang": 2})).await;
    let member = handlers.started(4).await;
    db.call("cancel", json!({"job_id": cancelled})).await;
    assert_eq!(reason(&member).await, StopReason::Cancelled);

    db.enqueue(json!({"gang": 2})).await;
    let member = handlers.started(6).await;
    let other = format!(
        "select slotwise.fail(worker, id, 'broken') from slotwise.assignment where job_id = {} and id <> {}",
        member.job_id(),
        member.assignment_id()
    );
    assert_eq!(db.value(other).await, true);
    assert_eq!(reason(&member).await, StopReason::GangBroken);

    assert_eq!(undisturbed.stop_reason(), None);
    db.call("evict_worker", json!({"name": "w"})).await;
    assert_eq!(reason(&undisturbed).await, StopReason::Evicted);
    assert_eq!(reason(&member).await, StopReason::GangBroken);
}

#[tokio::test]
async fn a_handler_learns_that_its_worker_is_leaving() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::ZERO)).await;
    db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    running.shutdown.cancel();
    assert_eq!(reason(&context).await, StopReason::ShuttingDown);
}

#[tokio::test]
async fn a_stop_is_asked_about_once_and_a_plain_job_costs_no_other_call() {
    let (db, handlers) = (Cluster::shared().await.db().await, ControlledHandlers::new());
    db.call("configure_pool", json!({"pool": "default", "unhealthy_after": "3s"})).await;
    let proxy = Proxy::to(&db.url).await;
    let sent = proxy.record();
    // Its statements are unnamed, so each call shows its text.
    let worker = handlers.worker().poll_only(true).grace_period(Duration::MAX);
    let _running = RunningWorker::start_at(&db, &proxy.url, worker).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    db.call("cancel", json!({"job_id": id})).await;
    assert_eq!(reason(&context).await, StopReason::Cancelled);
    heartbeats(&db, 2).await;
    handlers.let_finish(1);
    finished(&db, id).await;
    let calls = ["slotwise.stops", "append_log", "checkpoint"].map(|name| sent.lock().unwrap().matches(name).count());
    assert_eq!(calls, [1, 0, 0]);
}

#[tokio::test]
async fn a_stop_whose_reason_cannot_be_read_still_stops() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let (role, url) = worker_role(&db).await;
    db.execute(format!("revoke execute on function slotwise.stops from {role}")).await;
    let _running = RunningWorker::start_at(&db, &url, handlers.worker()).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    db.call("cancel", json!({"job_id": id})).await;
    assert_eq!(reason(&context).await, StopReason::Unknown);
}
