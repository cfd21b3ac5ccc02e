//! Postgres servers: one that the tests share, and others for tests that break theirs.

use std::{
    process::Stdio,
    sync::{Arc, LazyLock},
};

use slotwise::{LocalPostgres, LocalPostgresBuilder};
use tokio::task::spawn_blocking;

use super::{Program, Surroundings};

/// The template that has only the run's surroundings.
pub(super) const EMPTY: &str = "empty";

/// The template that has the schema installed.
pub(super) const MIGRATED: &str = "migrated";

/// Never dropped: the server stops when the test process ends.
static SHARED: LazyLock<Server> =
    LazyLock::new(|| Server::start(LocalPostgres::builder().setting("max_connections", 1000)));

#[derive(Clone)]
pub struct Server {
    pub postgres: Arc<LocalPostgres>,
}

impl Server {
    pub fn shared() -> &'static Self {
        &SHARED
    }

    /// A server on loopback, with a password, that is one test's alone.
    pub async fn dedicated() -> Self {
        Self::dedicated_with(LocalPostgres::builder()).await
    }

    pub async fn dedicated_with(settings: LocalPostgresBuilder) -> Self {
        spawn_blocking(|| Self::start(settings.loopback())).await.unwrap()
    }

    fn start(settings: LocalPostgresBuilder) -> Self {
        let postgres = settings.start().unwrap_or_else(|error| panic!("{error}"));
        let run = |program, arguments: &[&str]| {
            let output = postgres.command(program).args(arguments).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        };
        run("createdb", &[EMPTY]);
        run("psql", &["--no-psqlrc", "--command", &Surroundings::of_this_run().script(), EMPTY]);
        run("createdb", &["--template", EMPTY, MIGRATED]);
        let migration = std::process::Command::new(env!("CARGO_BIN_EXE_slotwise"))
            .args(["migrate", "--database-url", &postgres.url_of(MIGRATED)])
            .output()
            .unwrap();
        assert!(migration.status.success(), "{}", String::from_utf8_lossy(&migration.stderr));
        Self { postgres: Arc::new(postgres) }
    }

    /// `psql`, `pg_dump` and the like, aimed at this server.
    pub fn program(&self, name: &str) -> Program {
        Program::from(self.postgres.command(name))
    }

    /// Ends every server process with no checkpoint, so that the next start has to recover.
    pub async fn crash(&self) {
        self.control(&["stop", "--mode", "immediate"]).await;
    }

    pub async fn stop(&self) {
        self.control(&["stop", "--mode", "fast"]).await;
    }

    /// Starts the server after `crash` or `stop`, at the same address.
    pub async fn start_again(&self) {
        self.control(&["start"]).await;
    }

    async fn control(&self, arguments: &[&str]) {
        assert!(self.postgres.url().contains("127.0.0.1"), "other tests need this server; use Server::dedicated");
        // Not captured: a server that is started would hold the pipes open.
        let mut pg_ctl = tokio::process::Command::from(self.postgres.command("pg_ctl"));
        let status = pg_ctl.args(arguments).stdout(Stdio::null()).status().await.unwrap();
        assert!(status.success(), "pg_ctl {arguments:?} failed");
    }
}
