//! Publications, as change capture and blue/green upgrades make them.

use slotwise::LocalPostgres;

use super::*;

const PUBLISH: &str = "create publication for_a_test for all tables";

/// Updates and deletes in the tables that have no key.
async fn retry_and_remove_a_job(db: &Db) {
    let worker = db.worker("w", json!({})).await;
    let job = db.enqueue(json!({"max_attempts": 1})).await;
    db.round().await;
    db.call("cancel", json!({"job_id": job})).await;
    assert!(worker.fail(&worker.only_held().await, "stopped").await);
    assert_eq!(db.call("retry", json!({"job_id": job})).await, true);
    db.round().await;
    assert_eq!(worker.complete_all().await, [job]);
    db.call("configure_queue", json!({"queue": "default", "retention": "0"})).await;
    db.round().await;
    assert_eq!(db.column("select id from slotwise.jobs").await, [0; 0]);
}

#[tokio::test]
async fn everything_works_whether_it_was_made_before_or_after_the_installation() {
    let (before, after) = (Db::empty().await, Db::new().await);
    for db in [&before, &after] {
        db.execute(PUBLISH).await;
        db.run(&["migrate"]).await;
        retry_and_remove_a_job(db).await;
        for table in db.column("select tablename from pg_tables where schemaname = 'slotwise'").await {
            db.execute(format!("delete from slotwise.{} where false", table.as_str().unwrap())).await;
        }
    }
}

#[tokio::test]
async fn a_subscriber_can_take_over() {
    let server = Server::dedicated_with(LocalPostgres::builder().setting("wal_level", "logical")).await;
    let (blue, green) = (server.db().await, server.empty_db().await);
    apply_with_psql(&green, &dump(&blue, &["--schema-only", "--no-publications"]).await).await;
    blue.execute(PUBLISH).await;
    // Within one server, a subscription would wait for itself while it made the slot.
    blue.execute("select pg_create_logical_replication_slot('green', 'pgoutput')").await;
    let subscribe = "publication for_a_test with (create_slot = false)";
    green.execute(format!("create subscription green connection '{}' {subscribe}", blue.url)).await;
    let copying = "select count(*) from pg_subscription_rel where srsubstate <> 'r'";
    eventually_eq(async || green.value(copying).await, 0).await;

    retry_and_remove_a_job(&blue).await;
    let waiting = blue.enqueue(json!({"kind": "later"})).await;
    eventually_eq(async || green.column("select id from slotwise.jobs").await, [waiting]).await;
    assert_eq!(green.value("select count(*) from slotwise.history").await, 0);
    green.execute("drop subscription green").await;

    let worker = green.worker("next", json!({"kinds": ["later"]})).await;
    green.round().await;
    assert_eq!(worker.complete_all().await, [waiting]);
    assert!(green.enqueue(json!({})).await > waiting);
}
