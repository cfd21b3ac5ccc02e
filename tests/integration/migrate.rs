//! Installing the schema, and repeating that.

use futures_util::future::join_all;
use slotwise::{CancellationToken, Error, Scheduler};

use crate::support::*;

async fn migrate_three_at_once(db: &Db) {
    join_all([(); 3].map(|()| db.run(&["migrate"]))).await;
}

pub async fn apply_with_psql(db: &Db, script: &str) {
    let psql = db.server.program("psql").args(["--no-psqlrc", "--set", "ON_ERROR_STOP=1", &db.name]);
    psql.stdin(script).succeeds().await;
}

pub async fn dump(db: &Db, options: &[&str]) -> String {
    db.server.program("pg_dump").args(options).args([&db.name]).succeeds().await.stdout
}

async fn schema(db: &Db) -> Vec<String> {
    // Lines with a backslash in front hold a key that is new in each dump.
    dump(db, &["--schema-only"]).await.lines().filter(|line| !line.starts_with('\\')).map(Into::into).collect()
}

pub async fn assert_works_a_job(db: &Db) {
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
async fn a_later_revision_stops_schedulers_and_nothing_else() {
    let db = Db::new().await;
    let worker = db.worker("idle", json!({})).await;
    let running = db.spawn(&["scheduler"]);
    let embedded = tokio::spawn(Scheduler::new(db.pool.clone()).run(CancellationToken::new()));
    eventually_eq(async || db.value("select count(*) from slotwise.schedulers").await, 2).await;

    db.execute("insert into slotwise.migration (version) values (9999)").await;
    db.run(&["enqueue", KIND]).await;
    let stopped = running.finish().await;
    assert!(!stopped.status.success() && stopped.stderr.contains("version 9999"), "{}", stopped.stderr);
    assert!(matches!(soon(embedded).await.unwrap(), Err(Error::SchemaTooNew { found: 9999, .. })));
    for arguments in [&["scheduler"][..], &["scheduler", "--once"]] {
        let line = db.slotwise(arguments).fails().await;
        assert!(line.contains("version 9999") && line.contains("upgrade slotwise"), "{line}");
    }
    assert_eq!(worker.held().await.len(), 0);

    db.run(&["migrate"]).await;
    db.spawn(&["worker", "--name", "later", "--kind", "other", "--", "true"]).logs("registered").await;
    let numbers = db.row("select slotwise.schema_version() as version, slotwise.schema_revision() as revision").await;
    assert_eq!(numbers, json!({"version": 1, "revision": 9999}));
}

#[tokio::test]
async fn a_later_interface_is_refused_by_everything() {
    let db = Db::new().await;
    db.execute("create or replace function slotwise.schema_version() returns int language sql as 'select 2'").await;
    for arguments in [&["migrate"][..], &["scheduler", "--once"], &["worker", "--kind", KIND, "--", "true"]] {
        let line = db.slotwise(arguments).fails().await;
        assert!(line.contains("version 2") && line.contains("upgrade slotwise"), "{line}");
    }
}

/// Leaves a step that counts each of 1,000 rows once, in passes of 100. The sixth pass waits for advisory lock 5.
async fn add_fill(db: &Db) {
    db.execute(
        "create table tally as select id, 0 as visits from generate_series(1, 1000) id;
         alter table tally add primary key (id);
         create function slotwise._fill_tally(after bigint) returns bigint language sql as $$
             select pg_advisory_xact_lock(after / 100);
             with visited as (update public.tally set visits = visits + 1 where id between after + 1 and after + 100 returning id)
             select max(id)::bigint from visited
         $$;
         insert into slotwise.migration_step (work, name) values ('fill', 'tally')",
    )
    .await;
}

const UNFINISHED: &str = "select detail from slotwise.health where problem = 'unfinished_migration'";
const VISITED_ONCE: &str = "select count(*) from tally where visits = 1";

#[tokio::test]
async fn filling_in_rows_resumes_where_it_was_killed_and_shows_in_health_meanwhile() {
    let db = Db::new().await;
    add_fill(&db).await;
    let obstacle = db.begin().await;
    obstacle.execute("select pg_advisory_xact_lock(5)").await;
    let migrate = db.spawn(&["migrate"]);
    let waiting = "from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
    eventually_eq(async || db.value(format!("select count(*) {waiting}")).await, 1).await;
    migrate.stop(Signal::SIGKILL).await;
    db.execute(format!("select pg_terminate_backend(pid, 60000) {waiting}")).await;
    obstacle.rollback().await;

    assert_eq!(db.value(VISITED_ONCE).await, 500);
    let detail = db.value(UNFINISHED).await.to_string();
    assert!(detail.contains("fill in tally") && detail.contains("slotwise migrate"), "{detail}");
    assert_works_a_job(&db).await;

    migrate_three_at_once(&db).await;
    assert_eq!(db.value(VISITED_ONCE).await, 1000);
    assert_eq!(db.column(UNFINISHED).await, [""; 0]);
}

#[tokio::test]
async fn the_printed_second_part_finishes_with_psql_and_can_be_repeated() {
    let script = slotwise(&["migrate", "--print-second-part"]).succeeds().await.stdout;
    let db = Db::new().await;
    add_fill(&db).await;
    apply_with_psql(&db, &script).await;
    apply_with_psql(&db, &script).await;
    assert_eq!(db.value(VISITED_ONCE).await, 1000);
    assert_eq!(db.column(UNFINISHED).await, [""; 0]);
}

#[tokio::test]
async fn vacuum_is_hastened_where_the_operator_has_set_no_pace() {
    let db = Db::new().await;
    let options = "select array_to_string(reloptions, ',') from pg_class
        where oid in ('slotwise.history'::regclass, 'slotwise.job'::regclass) order by relname";
    assert_eq!(db.column(options).await, ["autovacuum_vacuum_cost_delay=0.2"; 2]);
    db.execute(
        "alter table slotwise.history reset (autovacuum_vacuum_cost_delay);
         alter table slotwise.job set (autovacuum_vacuum_cost_delay = 5)",
    )
    .await;
    apply_with_psql(&db, &slotwise::migration_second_part()).await;
    assert_eq!(db.column(options).await, ["autovacuum_vacuum_cost_delay=0.2", "autovacuum_vacuum_cost_delay=5"]);
}

#[tokio::test]
async fn an_application_may_call_it_with_no_right_while_nothing_is_left_to_do() {
    let db = Db::new().await;
    let producer = slotwise::connect(&db.url_with_access("app", "producer").await).await.unwrap();
    slotwise::migrate(&producer).await.unwrap();
    add_fill(&db).await;
    assert!(matches!(slotwise::migrate(&producer).await, Err(Error::CannotMigrate(_))));
}
