//! Databases that earlier releases left behind open whole, and their jobs finish.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn every_stored_database_migrates_and_its_jobs_finish() {
    let fresh = Db::new().await;
    let current = fresh.call("schema_version", json!({})).await;
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
    for version in 1..=current.as_i64().unwrap() {
        let dump = fs::read(format!("{folder}/schema-{version}.dump")).expect("run scripts/make-fixture.sh");
        let db = Db::empty().await;
        db.server.program("pg_restore").args(["--no-owner", "--dbname", &db.name]).stdin(dump).succeeds().await;
        db.run(&["migrate"]).await;
        assert_same_schema(&db, &fresh).await;
        assert_whole(&db).await;
        finish_jobs(&db).await;
    }
}

/// Fails when `sql/` or a released migration has changed without a new migration, which no upgrade would install.
async fn assert_same_schema(upgraded: &Db, fresh: &Db) {
    // Views are compared by their columns only, since a dump does not keep their text.
    let bodies =
        "select format('%s %s', oid::regprocedure, prosrc) from pg_proc where pronamespace = 'slotwise'::regnamespace";
    for description in [include_str!("../snapshots/schema.sql"), bodies] {
        let (found, wanted) = (upgraded.column(description).await, fresh.column(description).await);
        let missing = wanted.iter().find(|line| !found.contains(line));
        let left_over = found.iter().find(|line| !wanted.contains(line));
        assert_eq!((missing, left_over), (None, None), "this change needs a file in migrations/");
    }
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
