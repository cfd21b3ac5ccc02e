//! A worker whose database or connections fail.

use std::time::Duration;

use super::*;
use crate::faults::rig::{Cluster, Proxy};

#[tokio::test]
async fn results_are_kept_through_a_crash_and_nothing_runs_twice() {
    let (db, handlers) = (Server::dedicated().await.db().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().slots(3)).await;
    let life = worker_row(&db).await["id"].take();
    db.enqueue_many(vec![json!({}); 6]).await;
    handlers.started(3).await;

    db.server.crash().await;
    handlers.let_finish(2);
    db.server.start_again().await;
    handlers.started(5).await;
    handlers.let_finish(4);

    eventually_eq(async || db.count("completed").await, 6).await;
    assert_eq!(db.value("select count(*) from slotwise.attempts").await, 6);
    assert_eq!((handlers.jobs().len(), worker_row(&db).await["id"].take()), (6, life));
}

#[tokio::test]
async fn connections_that_die_in_silence_get_no_worker_evicted() {
    let (db, handlers) = (Cluster::shared().await.db().await, ControlledHandlers::new());
    evict_quickly(&db).await;
    let proxy = Proxy::to(&db.url).await;
    let _running = RunningWorker::start_at(&db, &proxy.url, handlers.worker()).await;
    let life = worker_row(&db).await["id"].take();
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    handlers.started(1).await;

    for _ in 0..3 {
        proxy.silence_open_connections();
        heartbeats(&db, 2).await;
    }
    proxy.silence_open_connections();
    handlers.let_finish(2);
    eventually_eq(async || db.count("completed").await, 2).await;
    assert_eq!((handlers.jobs(), worker_row(&db).await["id"].take()), (ids, life));
}

#[tokio::test]
async fn a_job_and_its_cancel_arrive_without_notifications() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let (role, url) = worker_role(&db).await;
    let _running = RunningWorker::start_at(&db, &url, handlers.worker().grace_period(Duration::ZERO)).await;
    let backends = format!("from pg_stat_activity where usename = '{role}'");
    eventually_eq(async || db.value(format!("select count(*) {backends} and query <> ''")).await, 3).await;
    db.execute(format!("alter role {role} nologin")).await;
    let end_listener = format!("select pg_terminate_backend(pid) {backends} and query !~ 'slotwise\\.'");
    eventually_eq(async || db.column(&end_listener).await, [true]).await;

    let id = db.enqueue(json!({})).await;
    handlers.started(1).await;
    db.call("cancel", json!({"job_id": id})).await;
    assert_eq!(finished(&db, id).await["state"], "cancelled");
}

#[tokio::test]
async fn a_report_that_a_failover_undid_does_not_strand_its_job() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let (role, url) = worker_role(&db).await;
    // The first completion is answered but not stored, like a commit that had not reached the standby.
    db.execute(
        "alter function slotwise.complete_many rename to durable_complete_many;
         create sequence forgotten; grant usage on sequence forgotten to public;
         create function slotwise.complete_many(uuid, bigint[], jsonb[], int[]) returns setof bigint
         language plpgsql as $$ begin
             if nextval('forgotten') = 1 then return query select unnest($2);
             else return query select slotwise.durable_complete_many($1, $2, $3, $4); end if;
         end $$;
         grant execute on function slotwise.complete_many to public",
    )
    .await;
    let _running = RunningWorker::start_at(&db, &url, handlers.worker().slots(2)).await;
    handlers.let_finish(3);
    let undone = db.enqueue(json!({})).await;
    eventually_eq(async || db.value("select is_called from forgotten").await, true).await;
    finished(&db, db.enqueue(json!({})).await).await;
    assert_eq!(db.state(undone).await, "running");

    db.execute(format!("select pg_terminate_backend(pid) from pg_stat_activity where usename = '{role}'")).await;
    eventually_eq(async || db.outcomes(undone).await, ["released", "completed"]).await;
}

#[tokio::test]
async fn a_worker_can_shut_down_while_the_database_is_away() {
    let (db, handlers) = (Server::dedicated().await.db().await, ControlledHandlers::new());
    let mut running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::ZERO)).await;
    db.enqueue(json!({})).await;
    handlers.started(1).await;
    db.server.stop().await;
    handlers.let_finish(1);
    running.shutdown.cancel();
    running.ended().await.unwrap();
}
