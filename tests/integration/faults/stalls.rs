//! A table stays locked for longer than callers wait.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use slotwise::{Client, NewJob};

use super::rig::{Cluster, PgBouncer};
use crate::dashboard::Dashboard;
use crate::support::{
    ControlledCommands, Db, KIND, Value, eventually, eventually_eq, http::get, json, slotwise, start_replica,
    start_worker,
};

async fn waiting_backends(db: &Db) -> Vec<Value> {
    db.column("select pid from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'").await
}

/// Each process gives up and tries again several times, and is left with no more backends than it has calls.
async fn a_fleet_outwaits_a_lock(db: &Db, url: &str, flags: &[&str]) {
    const WORKERS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
    // A scheduler's rounds and sweeps; a worker's heartbeat, its rival and its receiver.
    const CALLS: usize = 2 * 2 + 3 * WORKERS.len();
    db.call("configure_pool", json!({"pool": "default", "evict_after": "4 s"})).await;
    let commands = ControlledCommands::finishing_at_once();
    let replica = || start_replica(db, slotwise(&["scheduler"]).args(flags).env("DATABASE_URL", url));
    let _replicas = tokio::join!(replica(), replica());
    let _workers = join_all(WORKERS.map(|name| start_worker(db, name, commands.worker(url, name, flags)))).await;

    let lock = db.begin().await;
    lock.execute("lock slotwise.job, slotwise.assignment").await;
    let mut seen = BTreeSet::new();
    eventually(async || {
        seen.extend(waiting_backends(db).await.iter().map(Value::to_string));
        seen.len() > 2 * CALLS
    })
    .await;
    eventually(async || waiting_backends(db).await.len() <= CALLS).await;

    lock.rollback().await;
    let job = db.enqueue(json!({})).await;
    eventually_eq(async || db.state(job).await, "completed").await;
}

#[tokio::test]
async fn abandoned_calls_do_not_pile_up() {
    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    a_fleet_outwaits_a_lock(&db, &db.url, &[]).await;
}

#[tokio::test]
async fn abandoned_calls_do_not_pile_up_behind_pgbouncer() {
    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    let pgbouncer = PgBouncer::with_servers(&db, 40).await;
    a_fleet_outwaits_a_lock(&db, &pgbouncer.url, &["--poll-only"]).await;
}

#[tokio::test]
async fn a_call_that_a_client_drops_ends_on_the_server() {
    let db = Cluster::shared().await.db().await;
    let pgbouncer = PgBouncer::before(&db).await;
    let producer = db.url_with_access("producer", "producer").await;
    let relayed = format!("{producer}?target_session_attrs=primary");
    let lock = db.begin().await;
    lock.execute("lock slotwise.job").await;

    for (url, prepare) in [(&producer, false), (&producer, true), (&relayed, false), (&pgbouncer.url, false)] {
        let client = Client::new(slotwise::connect(url).await.unwrap()).prepare_statements(prepare);
        tokio::select! {
            outcome = client.enqueue(NewJob::new(KIND, json!({}))) => panic!("{outcome:?}"),
            () = eventually(async || !waiting_backends(&db).await.is_empty()) => {}
        }
        eventually(async || waiting_backends(&db).await.is_empty()).await;
    }
    lock.rollback().await;
    assert_eq!(db.count("queued").await, 0);
}

#[tokio::test]
async fn a_page_that_the_dashboard_gives_up_on_ends_on_the_server() {
    let db = Db::new().await;
    let dashboard = Dashboard::of(&db).await;
    let lock = db.begin().await;
    lock.execute("lock slotwise.job").await;

    tokio::select! {
        reply = get(dashboard.url("jobs")) => panic!("{reply:?}"),
        () = eventually(async || !waiting_backends(&db).await.is_empty()) => {}
    }
    eventually(async || waiting_backends(&db).await.is_empty()).await;
}

#[tokio::test]
async fn migrate_outlasts_the_time_limits_of_its_role() {
    let db = Db::empty().await;
    let blocker = db.begin().await;
    // Opens the pool's connection before the limits apply.
    db.execute("select").await;
    for limit in ["statement_timeout", "lock_timeout"] {
        db.execute(format!("alter database {} set {limit} = '200ms'", db.name)).await;
    }
    let outlasts = async |lock: &str| {
        blocker.execute(lock).await;
        let migration = db.spawn(&["migrate"]);
        let waited = "select count(*) from pg_stat_activity where datname = current_database() \
                      and wait_event_type = 'Lock' and query_start < clock_timestamp() - interval '1 s'";
        eventually_eq(async || db.value(waited).await, 1).await;
        blocker.execute("commit; begin").await;
        let finished = migration.finish().await;
        assert!(finished.status.success(), "{}", finished.stderr);
    };
    outlasts("select pg_advisory_xact_lock(x'736c6f74'::int, 0)").await;
    blocker
        .execute("insert into slotwise.migration_step (work, name) values ('clean_up', 'again'); commit; begin")
        .await;
    outlasts("select from slotwise.migration_step for update").await;
}
