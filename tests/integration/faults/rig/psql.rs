//! Gives one connection string to slotwise and to psql, whose behaviour is the standard.

use tempfile::TempDir;

use super::{Cluster, port_of};
use crate::support::{Db, Program, open_directory, slotwise};

pub struct Login {
    pub db: Db,
    pub user: String,
    pub password: String,
    pub port: u16,
    pub home: TempDir,
    /// With `HOME`, the whole environment of both programs.
    pub variables: Vec<(&'static str, String)>,
}

impl Login {
    pub async fn to(cluster: &Cluster) -> Self {
        let db = cluster.db().await;
        let (credentials, _) = db.url.trim_start_matches("postgres://").split_once('@').unwrap();
        let (user, password) = credentials.split_once(':').unwrap();
        let (user, password, port) = (user.to_owned(), password.to_owned(), port_of(&db.url));
        Self { db, user, password, port, home: open_directory(), variables: Vec::new() }
    }

    pub fn url(&self, host: &str, query: &str) -> String {
        format!("{}?{query}", self.db.url.replace("127.0.0.1", host))
    }

    pub async fn both_accept(&self, url: &str) {
        assert!(self.psql_accepts(url).await, "psql refuses {url}");
        self.accepts(url).await;
    }

    pub async fn both_refuse(&self, url: &str, cause: &str) {
        assert!(!self.psql_accepts(url).await, "psql accepts {url}");
        self.refuses(url, cause).await;
    }

    /// Also checks that no password is logged, at any level.
    pub async fn accepts(&self, url: &str) {
        let finished = self.slotwise(url).env("RUST_LOG", "trace").finish().await;
        assert!(finished.status.success(), "{url}: {}", finished.stderr);
        self.assert_no_secret(&finished.stderr);
    }

    pub async fn refuses(&self, url: &str, cause: &str) {
        let finished = self.slotwise(url).env("RUST_LOG", "trace").finish().await;
        let last_line = finished.stderr.lines().last().unwrap_or_default();
        assert!(!finished.status.success() && last_line.contains(cause), "{url}: {last_line}");
        self.assert_no_secret(&finished.stderr);
    }

    fn assert_no_secret(&self, log: &str) {
        assert!(!log.contains(&self.password) && !log.contains("hush"), "{log}");
    }

    fn slotwise(&self, url: &str) -> Program {
        self.in_environment(slotwise(&["pools", "--database-url", url]))
    }

    async fn psql_accepts(&self, url: &str) -> bool {
        let mut psql = self.in_environment(self.db.server.program("psql"));
        // Before version 15, psql does not look in HOME for these.
        let files = [
            ("PGPASSFILE", ".pgpass"),
            ("PGSERVICEFILE", ".pg_service.conf"),
            ("PGSSLROOTCERT", ".postgresql/root.crt"),
        ];
        psql.0.envs(files.map(|(variable, file)| (variable, self.home.path().join(file)))).envs(self.variables.clone());
        psql.args(["--no-password", "--command", "table slotwise.pools", url]).finish().await.status.success()
    }

    fn in_environment(&self, mut program: Program) -> Program {
        program.0.env_clear().env("HOME", self.home.path()).env("PGSYSCONFDIR", self.home.path());
        program.0.envs(self.variables.clone());
        program
    }
}
