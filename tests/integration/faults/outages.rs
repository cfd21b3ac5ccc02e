//! Postgres, or the way to it, fails for longer than `evict_after`.

use super::rig::{Cluster, Proxy, Service};
use crate::support::{Db, eventually, json, start_replica};

async fn service_on_its_own_server() -> (Cluster, Db, Service) {
    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    let service = Service::start_impatient(&db, &db.url).await;
    (cluster, db, service)
}

#[tokio::test]
async fn a_restart_of_postgres_harms_nothing() {
    let (cluster, db, service) = service_on_its_own_server().await;
    cluster.stop().await;
    service.sit_out().await;
    cluster.start_again().await;
    service.assert_unharmed(&db).await;
}

#[tokio::test]
async fn a_crash_of_postgres_harms_nothing() {
    let (cluster, db, service) = service_on_its_own_server().await;
    cluster.crash().await;
    service.sit_out().await;
    cluster.start_again().await;
    service.assert_unharmed(&db).await;
}

#[tokio::test]
async fn a_frozen_postgres_harms_nothing() {
    let (cluster, db, service) = service_on_its_own_server().await;
    let frozen = cluster.freeze();
    service.sit_out().await;
    drop(frozen);
    service.assert_unharmed(&db).await;
}

#[tokio::test]
async fn a_network_that_swallows_everything_harms_nothing() {
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    let service = Service::start_impatient(&db, &proxy.url).await;
    proxy.go_silent();
    service.sit_out().await;
    proxy.lead_to(&db.url);
    service.assert_unharmed(&db).await;
}

#[tokio::test]
async fn a_worker_whose_connections_alone_die_in_silence_is_not_evicted() {
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    db.call("configure_pool", json!({"pool": "default", "evict_after": "6 s"})).await;
    let service = Service::start_apart(&db, &db.url, &proxy.url, &[]).await;
    proxy.silence_open_connections();
    service.finish_job().await;
    service.assert_unharmed(&db).await;
}

#[tokio::test]
async fn a_replica_that_starts_as_an_outage_ends_gives_workers_time_to_return() {
    let db = Db::new().await;
    db.call("configure_pool", json!({"pool": "default", "evict_after": "10 min"})).await;
    let worker = db.worker("w", json!({})).await;
    worker.go_silent().await;
    // What an hour without a network leaves behind.
    db.execute("update slotwise.heartbeat set heard_at = now() - interval '1 hour'").await;
    db.execute("update slotwise.epoch set hearing_since = now() - interval '1 hour'").await;

    let _replica = start_replica(&db, db.slotwise(&["scheduler"])).await;
    eventually(async || db.value("select last_seen > started_at from slotwise.schedulers").await == true).await;

    assert_eq!(worker.heartbeat().await["status"], "active");
}

#[tokio::test]
async fn dropped_connections_are_replaced() {
    let db = Cluster::shared().await.db().await;
    let service = Service::start(&db, &format!("{}?application_name=dropped", db.url), &[]).await;
    let backends = "from pg_stat_activity where application_name = 'dropped' and datname = current_database()";
    for _ in 0..3 {
        // Three for each replica, and the worker's heartbeat, listener and receiver.
        eventually(async || db.column(format!("select pid {backends}")).await.len() >= 9).await;
        db.execute(format!("select pg_terminate_backend(pid, 10000) {backends}")).await;
    }
    service.finish_job().await;
    service.assert_unharmed(&db).await;
}
