//! `migrate`, killed at each of its stages.

use super::*;

/// Makes the command that `pause_point` names wait, until that row goes.
pub const PAUSE: &str = "
    create table pause_point (tag text, query text);
    create function pause() returns event_trigger language plpgsql as $$ begin
        while exists (select from public.pause_point where tag = tg_tag and current_query() like query) loop
            perform pg_sleep(0.02);
        end loop;
    end $$;
    create event trigger pause on ddl_command_end execute function pause()";

fn waiting_for(event: &str) -> String {
    format!("from pg_stat_activity where datname = current_database() and wait_event = '{event}'")
}

async fn kill_migrate_when_it_waits_for(db: &Db, event: &str) {
    let migrate = db.spawn(&["migrate"]);
    eventually_eq(async || db.value(format!("select count(*) {}", waiting_for(event))).await, 1).await;
    migrate.stop(Signal::SIGKILL).await;
}

/// The server goes on with a statement whose client has gone, so this stands for a crash of the server.
async fn end_its_statement(db: &Db, event: &str) {
    eventually(async || {
        db.execute(format!("select pg_terminate_backend(pid, 60000) {}", waiting_for(event))).await;
        let migrating = "select count(*) from pg_stat_activity where datname = current_database()
            and state = 'active' and backend_type = 'client backend' and pid <> pg_backend_pid()";
        db.value(migrating).await == 0
    })
    .await;
}

async fn kill_migrate_after(db: &Db, tag: &str, query: &str) {
    db.execute(format!("insert into pause_point values ('{tag}', '{query}')")).await;
    kill_migrate_when_it_waits_for(db, "PgSleep").await;
    end_its_statement(db, "PgSleep").await;
    db.execute("delete from pause_point").await;
}

/// An open snapshot, for which a concurrent build waits with its index still invalid.
async fn hold_up_index_builds(db: &Db) -> Sql {
    let reader = db.connect().await;
    reader.execute("begin isolation level repeatable read; select 1").await;
    reader
}

async fn works_a_job(db: &Db, worker: &SqlWorker, round: Program) {
    let job = db.enqueue(json!({"sticky_key": "home"})).await;
    round.succeeds().await;
    assert_eq!(worker.complete_all().await, [job]);
}

#[tokio::test]
async fn every_kill_leaves_a_working_database_and_the_next_run_finishes() {
    let db = previous_db().await;
    db.execute(PAUSE).await;
    let worker = db.worker("w", json!({})).await;
    let waiting = db.enqueue(json!({"kind": "unserved", "schedule_timeout": "1 day"})).await;

    for tag in ["ALTER TABLE", "CREATE VIEW", "REVOKE"] {
        kill_migrate_after(&db, tag, "begin;%").await;
        works_a_job(&db, &worker, previous(&db.url, &["scheduler", "--once"])).await;
    }

    let reader = hold_up_index_builds(&db).await;
    kill_migrate_when_it_waits_for(&db, "virtualxid").await;
    end_its_statement(&db, "virtualxid").await;
    reader.rollback().await;
    assert_eq!(db.value("select count(*) from pg_index where not indisvalid").await, 1);
    works_a_job(&db, &worker, db.slotwise(&["scheduler", "--once"])).await;

    for (tag, query) in [("CREATE INDEX", "%_by_expiry%"), ("DROP INDEX", "%_by_time%"), ("DROP FUNCTION", "%")] {
        kill_migrate_after(&db, tag, query).await;
        assert!(migration_is_unfinished(&db).await, "{tag}");
        works_a_job(&db, &worker, db.slotwise(&["scheduler", "--once"])).await;
    }

    db.run(&["migrate"]).await;
    assert_same_schema_as_a_new_install(&db).await;
    assert_eq!((db.count("completed").await, db.state(waiting).await), (7, json!("queued")));
}

#[tokio::test]
async fn the_next_run_waits_for_a_build_that_outlives_the_killed_one() {
    let db = previous_db().await;
    let reader = hold_up_index_builds(&db).await;
    kill_migrate_when_it_waits_for(&db, "virtualxid").await;
    let next = db.spawn(&["migrate"]);
    next.logs("another process").await;
    reader.rollback().await;
    let finished = next.finish().await;
    assert!(finished.status.success(), "{finished:?}");
    assert_same_schema_as_a_new_install(&db).await;
}

#[tokio::test]
async fn it_backs_off_from_an_open_transaction_while_traffic_goes_on() {
    let db = previous_db().await;
    let worker = db.worker("w", json!({})).await;
    let open = db.begin().await;
    open.execute("select from slotwise.workers").await;
    let migrate = db.spawn(&["migrate"]);
    migrate.logs("backed off").await;
    works_a_job(&db, &worker, previous(&db.url, &["scheduler", "--once"])).await;
    open.commit().await;
    let finished = migrate.finish().await;
    assert!(finished.status.success(), "{finished:?}");
    assert_same_schema_as_a_new_install(&db).await;
}
