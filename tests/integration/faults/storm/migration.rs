//! Runs `migrate`, and holds it at a chosen command so that a fault is sure to strike in its middle.

use crate::{
    support::{Db, Process, Program, Signal, eventually, slotwise},
    upgrade::PAUSE,
};

/// The tag of a command, and a pattern for the query that it is in.
type Point = (&'static str, &'static str);

pub const IN_TRANSACTION: Point = ("CREATE VIEW", "begin;%");
pub const IN_SECOND_PART: Point = ("CREATE INDEX", "%index concurrently if not exists%");

const SESSIONS: &str = "from pg_stat_activity where application_name = 'storm-migration'";

pub struct Paused(Process);

impl Paused {
    pub async fn at(db: &Db, (tag, query): Point) -> Self {
        db.execute(format!("{PAUSE}; insert into pause_point values ('{tag}', '{query}')")).await;
        let mut migrate = migrate(db).spawn();
        eventually(async || {
            assert!(migrate.is_running(), "migrate ended before {tag}: {}", migrate.stderr());
            db.value(format!("select count(*) {SESSIONS} and wait_event = 'PgSleep'")).await == 1
        })
        .await;
        Self(migrate)
    }

    /// Also ends its session, since the server goes on with a statement whose client has gone.
    pub async fn kill(mut self, db: &Db) {
        if self.0.is_running() {
            self.0.stop(Signal::SIGKILL).await;
        }
        eventually(async || db.column(format!("select pg_terminate_backend(pid) {SESSIONS}")).await.is_empty()).await;
        db.execute("drop function pause cascade; drop table pause_point").await;
    }
}

pub async fn finish(db: &Db) {
    let unfinished = "select exists (select from slotwise.health where problem = 'unfinished_migration')";
    assert_eq!(db.value(unfinished).await, true);
    migrate(db).succeeds().await;
    assert_eq!(db.value(unfinished).await, false);
}

fn migrate(db: &Db) -> Program {
    slotwise(&["migrate"]).env("DATABASE_URL", format!("{}?application_name=storm-migration", db.url))
}
