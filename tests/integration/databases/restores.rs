//! Dumps in each usual form.

use super::*;

const JOBS: &str = "select id, kind, payload, attempt, result, error, finished_at from slotwise.jobs order by id";

/// A new database of the same server. The application's own objects, such as a publication, are left out.
async fn restored(original: &Db, options: &[&str]) -> Db {
    let db = Db::empty().await;
    apply_with_psql(&db, &dump(original, &[&["--no-publications"], options].concat()).await).await;
    db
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
    const WHOLE_JOBS: &str = "select * from slotwise.jobs order by id";
    let restored = Server::dedicated().await.empty_db().await;
    let original = Db::new().await;
    // Transaction ids are not carried over, so the new cluster's must lie well behind for the test to notice.
    original
        .execute("do $$ begin for i in 1..2000 loop perform pg_current_xact_id(); rollback; end loop; end $$")
        .await;
    let holder = fill_every_state(&original).await;
    let jobs = original.rows(WHOLE_JOBS).await;
    for state in ["scheduled", "blocked", "queued", "running", "completed", "failed", "cancelled", "expired"] {
        assert!(jobs.iter().any(|job| job["state"] == state), "no job is {state}");
    }

    apply_with_psql(&restored, &dump(&original, &["--no-publications"]).await).await;
    // The scheduled job may have come due meanwhile.
    let without_state = |jobs: Vec<Value>| jobs.into_iter().map(|job| merged(job, json!({"state": null})));
    assert!(without_state(restored.rows(WHOLE_JOBS).await).eq(without_state(jobs)));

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

#[tokio::test]
async fn each_form_of_dump_keeps_every_job_and_works() {
    let (original, folder) = (Db::new().await, open_directory());
    let _holder = fill_every_state(&original).await;
    let jobs = original.rows(JOBS).await;

    let mut copies = vec![];
    for options in [&["--inserts"][..], &["--schema", "slotwise"], &["--clean", "--if-exists"]] {
        copies.push(restored(&original, options).await);
    }
    for (format, processes) in [("custom", "2"), ("directory", "2"), ("tar", "1")] {
        let (db, path) = (Db::empty().await, folder.path().join(format).display().to_string());
        dump(&original, &["--no-publications", "--format", format, "--file", &path]).await;
        db.server.program("pg_restore").args(["--jobs", processes, "--dbname", &db.name, &path]).succeeds().await;
        copies.push(db);
    }
    let in_two_parts = restored(&original, &["--schema-only"]).await;
    apply_with_psql(&in_two_parts, &dump(&original, &["--data-only"]).await).await;

    for db in copies.iter().chain([&in_two_parts]) {
        db.run(&["migrate"]).await;
        assert_eq!(db.rows(JOBS).await, jobs);
        assert_works_a_job(db).await;
    }
}

#[tokio::test]
async fn without_privileges_health_warns_and_a_producer_gets_no_more_than_its_level() {
    let original = Db::new().await;
    let (role, _) = original.role("app").await;
    original.call("grant_access", json!({"role": role, "access": "admin"})).await;
    let db = restored(&original, &["--no-acl", "--no-owner"]).await;
    assert_eq!(problems(&db).await, ["open_to_public"]);

    let producer = db.connect().await;
    db.execute(format!("grant usage on schema slotwise to {role}")).await;
    db.call("grant_access", json!({"role": role, "access": "producer"})).await;
    assert_eq!(db.column("select level from slotwise.access").await, ["producer"]);
    producer.execute(format!("set role {role}")).await;
    producer.refuses_call("cancel_jobs", json!({})).await.is("42501", "cancel_jobs");

    db.run(&["migrate"]).await;
    assert_eq!(problems(&db).await, [""; 0]);
    let open = "select proname from pg_proc
        where pronamespace = 'slotwise'::regnamespace and has_function_privilege('public', oid, 'execute')";
    assert_eq!(db.column(open).await, [""; 0]);
    producer.enqueue(json!({})).await;
    producer.refuses_call("cancel_jobs", json!({})).await.is("42501", "cancel_jobs");
}

#[tokio::test]
async fn the_printed_migration_mends_a_restore_too() {
    let db = restored(&Db::new().await, &["--schema-only", "--no-acl"]).await;
    for flag in ["--print", "--print-second-part"] {
        apply_with_psql(&db, &slotwise(&["migrate", flag]).succeeds().await.stdout).await;
    }
    assert_eq!(problems(&db).await, [""; 0]);
    assert_eq!(db.column("select name from slotwise.pools").await, ["default"]);
}

#[tokio::test]
async fn the_schema_alone_works_and_again_after_every_table_was_truncated() {
    let db = restored(&Db::new().await, &["--schema-only"]).await;
    for migrates in [true, false, true] {
        if migrates {
            db.run(&["migrate"]).await;
            assert_eq!(problems(&db).await, [""; 0]);
        }
        db.round().await;
        assert_works_a_job(&db).await;
        let tables =
            db.value("select string_agg('slotwise.' || tablename, ',') from pg_tables where schemaname = 'slotwise'");
        db.execute(format!("truncate {} restart identity", tables.await.as_str().unwrap())).await;
    }
}

#[tokio::test]
async fn a_restore_into_the_same_server_fences_what_came_after_the_dump() {
    let original = Db::new().await;
    let worker = original.worker("w", json!({})).await;
    let job = original.enqueue(json!({})).await;
    let position = original.row("select * from slotwise._feed_position()").await;
    let epoch = worker.heartbeat().await["epoch"].take();
    let db = restored(&original, &[]).await;
    original.round().await;
    let given_after_the_dump = worker.only_held().await["assignment"].take();
    assert_eq!(worker.heartbeat().await["epoch"], epoch);

    assert_ne!(db.call("heartbeat", json!({"worker": worker.id})).await["epoch"], epoch);
    let is_stale = format!(
        "select slotwise._plan_is_stale('default', '{}', {}, '{{}}')",
        position["snapshot"].as_str().unwrap(),
        position["generation"]
    );
    assert_eq!(db.value(is_stale).await, true);
    db.round().await;
    let held = db.call("receive", json!({"worker": worker.id, "after": given_after_the_dump})).await;
    assert_eq!(held["job_id"], job);
    assert_eq!(db.call("complete", json!({"worker": worker.id, "assignment": given_after_the_dump})).await, false);
}

#[tokio::test]
async fn a_worker_that_keeps_its_connections_learns_of_a_reopened_assignment() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    db.call("configure_pool", json!({"pool": "default", "unhealthy_after": "3 seconds"})).await;
    let _worker = start_worker(&db, "w", commands.worker(&db.url, "w", &[])).await;
    let job = db.enqueue(json!({})).await;
    db.round().await;
    eventually_eq(async || commands.jobs(), [job]).await;
    db.execute("create table backup as table slotwise.assignment").await;
    commands.let_all_finish();
    eventually_eq(async || db.state(job).await, "completed").await;

    db.execute("truncate slotwise.history, slotwise.epoch; insert into slotwise.assignment table backup").await;
    let _scheduler = db.spawn(&["scheduler"]);
    eventually_eq(async || db.outcomes(job).await, ["released", "completed"]).await;
}

#[tokio::test]
async fn no_scheduler_works_on_a_restore_that_is_half_done() {
    let original = Db::new().await;
    let _worker = original.worker("w", json!({})).await;
    let job = original.enqueue(json!({})).await;
    let db = restored(&original, &["--section", "pre-data"]).await;
    db.refuses_call("enqueue", json!({"kind": KIND})).await.is("57P03", "restored");
    let line = db.slotwise(&["scheduler", "--once"]).fails().await;
    assert!(line.contains("still being restored"), "{line}");
    db.refuses_call("register_worker", json!({"name": "early", "kinds": [KIND]})).await.is("57P03", "restored");
    apply_with_psql(&db, &dump(&original, &["--no-publications", "--section", "data", "--section", "post-data"]).await)
        .await;
    db.round().await;
    assert_eq!(db.state(job).await, "running");
}
