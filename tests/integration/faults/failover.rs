//! Another server takes over.

use slotwise::{Client, NewJob};

use super::rig::{Cluster, Proxy, Service, Standby};
use crate::support::{KIND, eventually, eventually_eq, json};

#[tokio::test]
async fn a_failover_to_a_synchronous_standby_harms_nothing() {
    let primary = Cluster::start().await;
    let db = primary.db().await;
    let standby = Standby::synchronous(&primary, &db).await;
    let proxy = Proxy::to(&db.url).await;
    let service = Service::start_impatient(&db, &proxy.url).await;

    // The address moves first, so for a while it leads to a server that only reads.
    primary.crash().await;
    proxy.lead_to(&standby.url);
    service.sit_out().await;
    let promoted = standby.promote().await;

    assert!(!service.logs().contains("--poll-only"), "a standby was taken for a pooler");
    service.assert_unharmed(&promoted).await;
}

#[tokio::test]
async fn a_job_whose_completion_the_standby_missed_runs_again() {
    let primary = Cluster::start().await;
    let db = primary.db().await;
    let proxy = Proxy::to(&db.url).await;
    let mut service = Service::start(&db, &proxy.url, &[]).await;
    let standby = Standby::of(&primary, &db).await;
    standby.fall_behind().await;
    service.finish_job().await;
    // Takes the worker's assignment numbers past any that the standby knows of.
    db.enqueue_many(vec![json!({}); 40]).await;
    eventually_eq(async || db.count("completed").await, 41).await;
    let last_number = db.value("select max(assignment) from slotwise.attempts").await;

    primary.crash().await;
    let promoted = standby.promote().await;
    assert_eq!(promoted.state(service.job).await, "running");
    proxy.lead_to(&standby.url);

    service.assert_working(&promoted).await;
    assert_eq!(promoted.outcomes(service.job).await, ["released", "completed"]);
    let given_again =
        format!("select count(*) from slotwise.attempts where attempt = 2 and assignment <= {last_number}");
    assert_eq!(promoted.value(given_again).await, 0);
}

#[tokio::test]
async fn a_new_epoch_tells_a_sql_worker_to_receive_again() {
    let primary = Cluster::start().await;
    let db = primary.db().await;
    let (worker, job) = (db.worker("w", json!({})).await, db.enqueue(json!({})).await);
    db.round().await;
    let standby = Standby::of(&primary, &db).await;
    standby.fall_behind().await;
    let (after, epoch) = (worker.only_held().await["assignment"].take(), worker.heartbeat().await["epoch"].take());
    assert_eq!(worker.complete_all().await, [job]);
    worker.go_silent().await;

    primary.crash().await;
    let promoted = standby.promote().await;
    assert_eq!(promoted.call_rows("receive", json!({"worker": worker.id, "after": after})).await, [""; 0]);
    assert_ne!(promoted.call("heartbeat", json!({"worker": worker.id})).await["epoch"], epoch);
    assert_eq!(promoted.call("receive", json!({"worker": worker.id})).await["job_id"], job);
}

#[tokio::test]
async fn connections_that_turn_read_only_are_replaced() {
    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    let service = Service::start(&db, &db.url, &[]).await;
    let client = Client::new(slotwise::connect(&db.url).await.unwrap());
    let enqueue = async || client.enqueue(NewJob::new(KIND, json!({})).requires("absent")).await;
    enqueue().await.unwrap();

    // A database's own setting reaches only new sessions, and there overrides the server's.
    db.execute(format!("alter database {} set default_transaction_read_only = off", db.name)).await;
    cluster.set("default_transaction_read_only", "on").await;
    service.finish_job().await;

    service.assert_unharmed(&db.connect().await).await;
    eventually(async || enqueue().await.inspect_err(|error| assert!(error.is_transient(), "{error}")).is_ok()).await;
}
