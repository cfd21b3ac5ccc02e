//! Databases that earlier releases left behind open whole, and their jobs finish.

use std::{fs, path::PathBuf};

use super::*;

#[tokio::test]
async fn every_stored_database_migrates_and_its_jobs_finish() {
    let current = Db::new().await.call("schema_revision", json!({})).await.as_u64().unwrap();
    // The current revision gets its fixture when it is released, and may change until then.
    for revision in (1..=current).filter(|&revision| revision < current || fixture(revision).exists()) {
        let db = Db::empty().await;
        let dump = fs::read(fixture(revision)).expect("a released revision needs scripts/make-fixture.sh");
        db.server.program("pg_restore").args(["--no-owner", "--dbname", &db.name]).stdin(dump).succeeds().await;
        migrate_keeping_every_row(&db).await;
        assert_same_schema_as_a_new_install(&db).await;
        assert_whole(&db).await;
        finish_jobs(&db).await;
    }
}

fn fixture(revision: u64) -> PathBuf {
    format!("{}/tests/fixtures/schema-{revision}.dump", env!("CARGO_MANIFEST_DIR")).into()
}

/// A row may gain columns. A job's state is left out, since a retry may fall due meanwhile.
async fn migrate_keeping_every_row(db: &Db) {
    let rows = ["jobs", "attempts", "schedules", "sticky_bindings"]
        .map(|view| format!("select to_jsonb(r) - 'state' as cells from slotwise.{view} r"))
        .join(" union all ");
    db.execute(format!("create table stored as {rows}")).await;
    db.run(&["migrate"]).await;
    let changed =
        format!("select cells from stored where not exists (select from ({rows}) now where now.cells @> stored.cells)");
    assert_eq!(db.column(changed).await, [""; 0]);
    assert_eq!(db.column(rows).await.len(), db.column("select cells from stored").await.len());
}

async fn states(db: &Db) -> Value {
    db.value("select jsonb_object_agg(payload #>> '{}', state) from slotwise.jobs where kind = 'task' or finished_at is not null")
        .await
}

async fn assert_whole(db: &Db) {
    let expected = json!({
        "completed": "completed", "failed": "failed", "cancelled": "cancelled", "expired": "expired",
        "running": "running", "running gang": "running", "being cancelled": "running", "daemon": "running",
        "awaits a retry": "queued", "queued": "queued", "paused": "queued", "blocked": "blocked", "scheduled": "scheduled",
    });
    // The retry is a second away in a fixture that was only just made.
    eventually_eq(async || states(db).await, expected).await;
    assert_eq!(db.value("select result from slotwise.jobs where state = 'completed'").await, json!({"answer": 42}));
    assert_eq!(db.value("select free_resources from slotwise.workers").await, json!({"gpu": 1}));
    assert_eq!(db.value("select worker from slotwise.sticky_bindings").await, "old");
    assert_eq!(db.value("select timezone from slotwise.schedules").await, "Europe/Berlin");
    let holder = db.value(r#"select id from slotwise.jobs where payload = '"queued"'"#).await;
    assert_eq!(db.enqueue(json!({"unique_key": "only"})).await, holder);
}

async fn finish_jobs(db: &Db) {
    db.call("stop_daemon", json!({"name": "warm"})).await;
    db.call("resume_queue", json!({"queue": "held"})).await;
    let worker = db.worker("old", json!({"slots": 8, "labels": {"zone": "a"}, "devices": {"gpu": ["0"]}})).await;
    let _scheduler = db.spawn(&["scheduler"]);
    let work = async || {
        worker.complete_all().await;
        db.column("select payload from slotwise.jobs where kind = 'task' and finished_at is null").await
    };
    eventually_eq(work, ["scheduled"]).await;

    let states = states(db).await;
    for job in ["running", "running gang", "awaits a retry", "queued", "paused", "blocked"] {
        assert_eq!(states[job], "completed", "{job}");
    }
    assert_eq!(states["being cancelled"], "cancelled");
}
