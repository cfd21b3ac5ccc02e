//! `slotwise doctor`

use slotwise::LocalPostgres;
use sqlx::{Connection, PgConnection};

use super::*;
use crate::{
    faults::rig::{Certificates, Cluster, PgBouncer, Standby},
    upgrade::previous_db,
};

struct Findings(Vec<Value>);

impl Findings {
    /// Also checks that the command fails if, and only if, it finds a fault.
    async fn at(url: &str) -> Self {
        let finished = slotwise(&["doctor", "--json"]).env("DATABASE_URL", url).finish().await;
        let findings = Self(finished.json().as_array().unwrap().clone());
        assert_eq!(finished.status.code(), Some((!findings.faults().is_empty()).into()), "{finished:?}");
        assert!(
            !finished.stdout.contains("could not be checked") && !finished.stdout.contains("secret"),
            "{finished:?}"
        );
        findings
    }

    fn faults(&self) -> Vec<&str> {
        let faults = self.0.iter().filter(|finding| finding["status"] == "fault");
        faults.map(|finding| finding["check"].as_str().unwrap()).collect()
    }

    /// The detail of the first finding of this check, which must have this status.
    #[track_caller]
    fn detail(&self, check: &str, status: &str) -> &str {
        let finding = self.0.iter().find(|finding| finding["check"] == check);
        let finding = finding.filter(|finding| finding["status"] == status);
        finding.unwrap_or_else(|| panic!("wanted {check} as {status}: {:#?}", self.0))["detail"].as_str().unwrap()
    }
}

#[tokio::test]
async fn from_an_empty_database_to_one_that_works() {
    let db = Db::empty().await;
    db.execute("drop publication if exists everything").await;
    let (_, url) = db.role("owner").await;
    apply(&db, Findings::at(&url).await.detail("grants", "advice")).await;
    let findings = Findings::at(&url).await;
    findings.detail("grants", "ok");
    assert_eq!(findings.faults(), ["migration"]);
    pasted(&db, command_in(findings.detail("migration", "fault"))).env("DATABASE_URL", &url).succeeds().await;

    let findings = Findings::at(&url).await;
    assert_eq!(findings.faults(), [""; 0]);
    findings.detail("no_scheduler", "advice");
    db.enqueue(json!({})).await;
    let _scheduler = start(&db, Findings::at(&url).await.detail("no_scheduler", "fault"));
    becomes_healthy(&db).await;
    let findings = Findings::at(&url).await;
    for check in "pooler tls version encoding writable autovacuum publications old_snapshot migration health".split(' ')
    {
        findings.detail(check, "ok");
    }
    assert_says(&db.run(&["doctor"]).await.stdout, &["STATUS", "PostgreSQL", "UTF8"]);
}

#[tokio::test]
async fn the_previous_release_under_a_publication() {
    let db = previous_db().await;
    db.execute("create publication everything for all tables").await;
    let findings = Findings::at(&db.url).await;
    assert_eq!(findings.faults(), ["publications", "migration"]);
    apply(&db, findings.detail("publications", "fault")).await;
    let findings = Findings::at(&db.url).await;
    assert_eq!(findings.faults(), [""; 0]);
    assert_says(findings.detail("publications", "advice"), &["everything"]);
}

#[tokio::test]
async fn a_role_without_access_and_an_unfinished_migration() {
    let db = Db::new().await;
    let (role, url) = db.role("app").await;
    let findings = Findings::at(&url).await;
    assert_eq!(findings.faults(), ["grants"]);
    apply(&db, &findings.detail("grants", "fault").replace("ACCESS", "producer")).await;
    let findings = Findings::at(&url).await;
    assert_eq!(findings.detail("grants", "ok"), format!("role {role} can enqueue"));
    findings.detail("health", "advice");

    db.execute("insert into slotwise.migration_step (work, name) values ('clean_up', 'retired functions')").await;
    assert_eq!(Findings::at(&url).await.faults(), ["migration"]);
    let detail = problem(&db, "unfinished_migration").await;
    assert_eq!(Findings::at(&db.url).await.detail("unfinished_migration", "fault"), detail);
    apply(&db, &detail).await;
    assert_eq!(Findings::at(&url).await.faults(), [""; 0]);
}

#[tokio::test]
async fn settings_of_the_server_a_table_and_a_role() {
    let db = Server::dedicated_with(LocalPostgres::builder()).await.db().await;
    db.execute("alter system set autovacuum = off").await;
    db.execute("alter table slotwise.job set (autovacuum_enabled = 0)").await;
    for faults in [2, 1] {
        db.execute("select pg_reload_conf()").await;
        eventually_eq(async || Findings::at(&db.url).await.faults().len(), faults).await;
        apply(&db, Findings::at(&db.url).await.detail("autovacuum", "fault")).await;
    }

    let url = db.url_with_access("app", "admin").await;
    db.execute(format!("alter role {}_app set default_transaction_read_only = on", db.name)).await;
    db.execute(format!("alter role {}_app set synchronous_commit = off", db.name)).await;
    apply(&db, Findings::at(&url).await.detail("writable", "fault")).await;
    let findings = Findings::at(&url).await;
    assert_eq!(findings.faults(), [""; 0]);
    assert_says(findings.detail("durability", "advice"), &["synchronous_commit is off"]);
}

#[tokio::test]
async fn a_version_that_is_too_old_or_untested() {
    let db = Db::empty().await;
    // No setting changes the version, so the role is given another function to read it with.
    let (role, url) = db.role("app").await;
    db.execute(format!("alter role {role} set search_path = public, pg_catalog")).await;
    for (number, status, saying) in
        [(130_020, "fault", "upgrade to 14"), (140_000, "ok", ""), (180_009, "ok", ""), (190_000, "advice", "newer")]
    {
        db.execute(format!(
            "create or replace function public.current_setting(name text) returns text language sql as $$
                 select case name when 'server_version_num' then '{number}' else pg_catalog.current_setting(name) end
             $$"
        ))
        .await;
        assert_says(Findings::at(&url).await.detail("version", status), &[saying]);
    }
}

#[tokio::test]
async fn a_server_that_is_short_of_connections() {
    let settings =
        LocalPostgres::builder().setting("max_connections", 60).setting("superuser_reserved_connections", 30);
    let db = Server::dedicated_with(settings).await.db().await;
    assert_says(Findings::at(&db.url).await.detail("connections", "ok"), &["of 30 are in use"]);
    let mut idle = Vec::new();
    for _ in 0..28 {
        idle.push(PgConnection::connect(&db.url).await.unwrap());
    }
    assert_says(Findings::at(&db.url).await.detail("connections", "advice"), &["raise max_connections"]);
}

#[tokio::test]
async fn a_locked_table_of_jobs_hides_no_other_problem() {
    let db = Db::new().await;
    let _scheduler = scheduler(&db).await;
    db.call("configure_pool", json!({"pool": "default", "min_workers": 1})).await;
    let lock = db.begin().await;
    lock.execute("lock slotwise.job").await;
    Findings::at(&db.url).await.detail("too_few_workers", "fault");
}

#[tokio::test]
async fn an_old_snapshot_and_an_encoding_where_there_is_no_schema() {
    let db = Server::dedicated().await.empty_db().await;
    db.execute("create database latin encoding LATIN1 locale 'C' template template0").await;
    assert_says(Findings::at(&db.server.postgres.url_of("latin")).await.detail("encoding", "advice"), &["LATIN1"]);

    let holder = db.begin().await;
    holder.execute("select pg_current_xact_id()").await;
    holders::age_snapshots(&db).await;
    apply(&db, Findings::at(&db.url).await.detail("old_snapshot", "fault")).await;
    eventually_eq(async || json!(Findings::at(&db.url).await.faults()), json!(["migration"])).await;
}

#[tokio::test]
async fn a_standby() {
    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    let standby = Standby::of(&cluster, &db).await;
    let findings = Findings::at(&standby.url).await;
    assert_eq!(findings.faults(), ["writable"]);
    Sql::connect(&standby.url).await.execute(command_in(findings.detail("writable", "fault"))).await;
    assert_eq!(Findings::at(&standby.url).await.faults(), [""; 0]);
}

#[tokio::test]
async fn each_mode_of_pgbouncer() {
    let db = Cluster::shared().await.db().await;
    for (settings, status, saying) in [
        ("pool_mode = session", "ok", "keeps its session"),
        ("pool_mode = transaction", "advice", "--poll-only"),
        ("pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2", "advice", "--poll-only"),
        ("pool_mode = statement", "fault", "pool_mode"),
    ] {
        let pgbouncer = PgBouncer::with(&db, settings).await;
        let findings = Findings::at(&pgbouncer.url).await;
        assert_says(findings.detail("pooler", status), &[saying]);
        assert_eq!(findings.faults().len(), usize::from(status == "fault"));
    }
}

#[tokio::test]
async fn tls_that_is_missing_unchecked_or_verified() {
    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    let refused = Findings::at(&format!("{}?sslmode=require", db.url)).await;
    assert_says(refused.detail("connection", "fault"), &["TLS"]);

    let certificates = Certificates::of(&cluster).await;
    certificates.issue("server", "server", "DNS:localhost").await;
    certificates.serve("server").await;
    for query in ["", "?sslmode=require"] {
        assert_says(Findings::at(&format!("{}{query}", db.url)).await.detail("tls", "advice"), &["verify-full"]);
    }
    let verified = format!("{}?sslmode=verify-full&sslrootcert={}", db.url, certificates.path("authority.crt"));
    assert_says(
        Findings::at(&verified.replace("127.0.0.1", "localhost")).await.detail("tls", "ok"),
        &["encrypted, and"],
    );
    Findings::at(&verified).await.detail("connection", "fault");
}
