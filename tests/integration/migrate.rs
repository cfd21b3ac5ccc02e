//! Installing, upgrading and restoring the schema.

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use crate::support::*;

async fn migrate_three_at_once(db: &Db) {
    join_all([(); 3].map(|()| db.run(&["migrate"]))).await;
}

async fn apply_with_psql(db: &Db, script: &str) {
    let psql = db.server.program("psql").args(["--no-psqlrc", "--set", "ON_ERROR_STOP=1", &db.name]);
    psql.stdin(script).succeeds().await;
}

async fn dump(db: &Db, options: &[&str]) -> String {
    db.server.program("pg_dump").args(options).args([&db.name]).succeeds().await.stdout
}

async fn schema(db: &Db) -> Vec<String> {
    // Lines with a backslash in front hold a key that is new in each dump.
    dump(db, &["--schema-only"]).await.lines().filter(|line| !line.starts_with('\\')).map(Into::into).collect()
}

async fn assert_works_a_job(db: &Db) {
    let worker = db.worker("prover", json!({"kinds": ["proof"]})).await;
    let id = db.enqueue(json!({"kind": "proof"})).await;
    db.round().await;
    assert_eq!(worker.complete_all().await, [id]);
}

#[tokio::test]
async fn repeating_it_changes_neither_the_schema_nor_the_jobs() {
    let db = Db::new().await;
    let id = db.enqueue(json!({})).await;
    let before = (schema(&db).await, db.job(id).await);
    db.run(&["migrate"]).await;
    assert_eq!((schema(&db).await, db.job(id).await), before);
}

#[tokio::test]
async fn three_at_once_install_the_same_schema_as_one() {
    let db = Db::empty().await;
    migrate_three_at_once(&db).await;
    assert_eq!(schema(&db).await, schema(&Db::new().await).await);
}

#[tokio::test]
async fn three_at_once_pass_live_traffic_and_an_open_enqueue() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    let worker = db.worker("busy", json!({"slots": 50})).await;
    let open = db.begin().await;
    open.enqueue(json!({})).await;

    let migrated = CancellationToken::new();
    let traffic = async {
        let mut enqueued = 0;
        while !migrated.is_cancelled() {
            enqueued += db.enqueue_many(vec![json!({}); 5]).await.len() as u64;
            worker.complete_all().await;
        }
        enqueued
    };
    let migrations = async {
        eventually(async || db.count("completed").await > 0).await;
        migrate_three_at_once(&db).await;
        migrated.cancel();
    };
    let (enqueued, ()) = tokio::join!(traffic, migrations);

    open.commit().await;
    let work_off = async || {
        worker.complete_all().await;
        db.count("completed").await
    };
    eventually_eq(work_off, enqueued + 1).await;
}

#[tokio::test]
async fn the_right_to_create_a_schema_is_all_it_needs() {
    let mut db = Db::empty().await;
    let (role, url) = db.role("owner").await;
    db.url = url;
    let line = db.slotwise(&["migrate"]).fails().await;
    assert!(line.contains("permission denied") && line.contains("CREATE"), "{line}");

    db.execute(format!("grant create on database {} to {role}", db.name)).await;
    db.run(&["migrate"]).await;
    assert_works_a_job(&db).await;
    assert_eq!(db.column("select extname from pg_extension").await, ["plpgsql"]);
}

#[tokio::test]
async fn it_leaves_the_applications_own_ledger_and_schema_alone() {
    let db = Db::empty().await;
    db.execute(
        "create table _sqlx_migrations (version bigint primary key, description text, success boolean);
         insert into _sqlx_migrations values (1, 'users', true), (20300101000000, 'jobs', true);
         create table jobs (title text)",
    )
    .await;
    let outside = async || {
        let dumped = dump(&db, &["--exclude-schema", "slotwise"]).await;
        dumped.lines().filter(|line| !line.starts_with('\\')).collect::<String>()
    };
    let before = outside().await;
    db.run(&["migrate"]).await;
    assert_works_a_job(&db).await;
    assert_eq!(outside().await, before);
}

#[tokio::test]
async fn the_printed_script_applies_with_psql_twice() {
    let script = slotwise(&["migrate", "--print"]).succeeds().await.stdout;
    let db = Db::empty().await;
    apply_with_psql(&db, &script).await;
    let id = db.enqueue(json!({})).await;
    apply_with_psql(&db, &script).await;

    assert_eq!(db.state(id).await, "queued");
    assert_eq!(schema(&db).await, schema(&Db::new().await).await);
}

#[tokio::test]
async fn a_schema_from_a_later_release_is_refused_and_left_as_it_is() {
    let db = Db::new().await;
    db.execute("insert into slotwise.migration (version) values (9999)").await;
    for arguments in [&["migrate"][..], &["scheduler", "--once"]] {
        let line = db.slotwise(arguments).fails().await;
        assert!(line.contains("version 9999") && line.contains("upgrade slotwise"), "{line}");
    }
    assert_eq!(db.call("schema_version", json!({})).await, 9999);
}

/// Leaves a job in each state, and returns the worker that holds the running one.
async fn fill_every_state(db: &Db) -> SqlWorker {
    let worker = db.worker("holder", json!({"slots": 3})).await;
    let ids = db.enqueue_many(vec![json!({"max_attempts": 1}); 3]).await;
    db.enqueue(json!({"kind": "unserved", "schedule_timeout": "1 millisecond"})).await;
    let settle = async || {
        db.round().await;
        db.count("expired").await
    };
    eventually_eq(settle, 1).await;
    let held = worker.held().await;
    assert!(worker.complete(&held[0]).await && worker.fail(&held[1], "broke").await);

    let cancelled = db.enqueue(json!({})).await;
    db.call("cancel", json!({"job_id": cancelled})).await;
    db.enqueue(json!({"depends_on": [ids[2]]})).await;
    db.enqueue(json!({"unique_key": "once", "sticky_key": "home", "concurrency_key": "one"})).await;
    db.enqueue(json!({"gang": 2})).await;
    db.enqueue(json!({"delay": "5 seconds"})).await;
    worker
}

#[tokio::test]
async fn a_dump_restored_into_a_new_cluster_loses_and_strands_nothing() {
    const JOBS: &str = "select * from slotwise.jobs order by id";
    let restored = Server::dedicated().await.empty_db().await;
    let original = Db::new().await;
    // Transaction ids are not carried over, so the new cluster's must lie well behind for the test to notice.
    original
        .execute("do $$ begin for i in 1..2000 loop perform pg_current_xact_id(); rollback; end loop; end $$")
        .await;
    let holder = fill_every_state(&original).await;
    let jobs = original.rows(JOBS).await;
    for state in ["scheduled", "blocked", "queued", "running", "completed", "failed", "cancelled", "expired"] {
        assert!(jobs.iter().any(|job| job["state"] == state), "no job is {state}");
    }

    apply_with_psql(&restored, &dump(&original, &[]).await).await;
    // The scheduled job may have come due meanwhile.
    let without_state = |jobs: Vec<Value>| jobs.into_iter().map(|job| merged(job, json!({"state": null})));
    assert!(without_state(restored.rows(JOBS).await).eq(without_state(jobs)));

    let held = json!({"worker": holder.id, "assignment": holder.only_held().await["assignment"]});
    assert_eq!(restored.call("complete", held).await, true);
    restored.call("deregister_worker", json!({"worker": holder.id})).await;
    let successor = restored.worker("successor", json!({"slots": 8})).await;
    restored.enqueue(json!({})).await;
    let _scheduler = restored.spawn(&["scheduler"]);
    let work_off = async || {
        successor.complete_all().await;
        restored.count("completed").await
    };
    eventually_eq(work_off, 7).await;
    assert_eq!(restored.column("select id from slotwise.jobs where finished_at is null").await, [0; 0]);
    assert_eq!(successor.row().await["free_slots"], 8);
}
