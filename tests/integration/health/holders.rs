//! Transactions and slots that hold back vacuum or writers. Each test that ages snapshots has a server of its own.

use slotwise::LocalPostgres;

use super::*;
use crate::faults::rig::{Cluster, Standby};

pub(super) async fn age_snapshots(db: &Db) {
    let sql = db.connect().await;
    sql.execute("do $$ begin for n in 1..100001 loop perform pg_current_xact_id(); rollback; end loop; end $$").await;
    sql.execute("select pg_current_xact_id()").await;
}

async fn snapshot_of(db: &Db, application: &str) -> Sql {
    let sql = db.connect().await;
    sql.execute(format!("set application_name = '{application}'")).await;
    sql.execute("begin isolation level repeatable read; select 1").await;
    sql
}

#[tokio::test]
async fn only_the_transaction_that_ages_later_snapshots_is_named_whatever_its_database() {
    let server = Server::dedicated().await;
    let (db, elsewhere) = (server.db().await, server.empty_db().await);
    for home in [&db, &elsewhere] {
        // Connected first, so that it is not last by chance of its number.
        let (early, writer) = (db.connect().await, home.connect().await);
        writer.execute("set application_name = 'writer'; begin; select pg_current_xact_id()").await;
        age_snapshots(&db).await;
        early.execute("begin isolation level repeatable read; select 1").await;
        let late = snapshot_of(&db, "late").await;
        let detail = problem(&db, "old_snapshot").await;
        assert_says(&detail, &["application writer"]);
        apply(&db, &detail).await;
        tokio::join!(early.commit(), late.commit());
        eventually_eq(async || details(&db, "old_snapshot").await, [""; 0]).await;
    }
}

#[tokio::test]
async fn a_reader_counts_only_in_its_own_database() {
    let server = Server::dedicated().await;
    let (db, elsewhere) = (server.db().await, server.empty_db().await);
    let _readers = [snapshot_of(&elsewhere, "unrelated").await, snapshot_of(&db, "yearly report").await];
    age_snapshots(&db).await;
    let detail = problem(&db, "old_snapshot").await;
    assert_says(&detail, &["yearly report"]);
    apply(&db, &detail).await;
    eventually_eq(async || details(&db, "old_snapshot").await, [""; 0]).await;
}

#[tokio::test]
async fn a_prepared_transaction() {
    let db = Server::dedicated_with(LocalPostgres::builder().setting("max_prepared_transactions", 1)).await.db().await;
    let name = AWKWARD.replace('\'', "''");
    db.connect().await.execute(format!("begin; select pg_current_xact_id(); prepare transaction '{name}'")).await;
    age_snapshots(&db).await;
    apply(&db, &problem(&db, "old_snapshot").await).await;
    eventually_eq(async || details(&db, "old_snapshot").await, [""; 0]).await;
}

#[tokio::test]
async fn a_standby_shows_health_and_its_slot_is_named_while_it_holds_a_snapshot() {
    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    let viewer = db.url_with_access("viewer", "viewer").await;
    db.execute("select pg_create_physical_replication_slot('spare', true)").await;
    let standby = Standby::of(&cluster, &db).await;
    let port = |url: &str| url.split_once('@').unwrap().1.to_owned();
    let viewer = Sql::connect(&viewer.replace(&port(&db.url), &port(&standby.url))).await;
    assert_eq!(viewer.column("select problem from slotwise.health").await, ["no_scheduler"]);

    let reader = Sql::connect(&standby.url).await;
    for statement in ["alter system set primary_slot_name = spare", "alter system set hot_standby_feedback = on"] {
        reader.execute(statement).await;
    }
    reader.execute("select pg_reload_conf()").await;
    reader.execute("begin isolation level repeatable read; select 1").await;
    eventually_eq(async || db.value("select xmin is not null from pg_replication_slots").await, true).await;
    age_snapshots(&db).await;
    assert_says(&problem(&db, "old_snapshot").await, &["slot spare", "end the oldest transaction on its standby"]);

    drop(standby);
    eventually_eq(async || db.value("select active from pg_replication_slots").await, false).await;
    apply(&db, &problem(&db, "old_snapshot").await).await;
    assert_eq!(details(&db, "old_snapshot").await, [""; 0]);
}

#[tokio::test]
async fn health_answers_while_the_jobs_are_locked_and_names_the_holder() {
    let db = Db::new().await;
    let holder = db.begin().await;
    holder.execute("lock table slotwise.job").await;
    let free = async {
        let detail = problem(&db, "locked_table").await;
        assert_says(&detail, &["slotwise.job"]);
        apply(&db, &detail).await;
    };
    tokio::join!(db.enqueue(json!({})), free);
    assert_eq!(details(&db, "locked_table").await, [""; 0]);
}

#[tokio::test]
async fn health_answers_while_every_table_is_locked() {
    let db = Db::new().await;
    let tables = "select string_agg('slotwise.' || tablename, ',') from pg_tables where schemaname = 'slotwise'";
    let lock = db.begin().await;
    lock.execute(format!("lock {}", db.value(tables).await.as_str().unwrap())).await;
    eventually_eq(async || details(&db, "locked_table").await.len(), 1).await;
}
