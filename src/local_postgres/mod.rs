//! A private Postgres, started from the installed server programs.

mod account;
mod directories;
mod install_command;
mod launch;
mod programs;

use std::{fmt, io, path::PathBuf, process::Command};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::launch::{Choices, Launched, launch};

const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// A Postgres server for tests and trials that only its user can reach. Commits are durable and text is UTF-8.
///
/// It stops when this value is dropped or the process ends, even by SIGKILL. The server programs are taken from the
/// directory in `PG_BIN`, else from `PATH`, else from where packages put them. Under root they run as the user
/// `postgres` or `nobody`.
///
/// ```
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// let postgres = slotwise::LocalPostgres::start()?;
/// let pool = slotwise::connect(&postgres.url()).await?;
/// slotwise::migrate(&pool).await?;
/// # Ok(()) }
/// ```
pub struct LocalPostgres {
    server: Launched,
}

impl LocalPostgres {
    /// Starts a server whose data is removed when it stops, and blocks until it takes connections.
    pub fn start() -> io::Result<Self> {
        Self::builder().start()
    }

    /// For a server that keeps its data, listens on loopback or has other settings.
    pub fn builder() -> LocalPostgresBuilder {
        LocalPostgresBuilder::default()
    }

    /// The URL of the database `postgres`, as a superuser. It works in sqlx and in libpq programs such as psql.
    pub fn url(&self) -> String {
        self.url_of("postgres")
    }

    /// The URL of another database on this server.
    pub fn url_of(&self, database: &str) -> String {
        let escape = |text: &str| utf8_percent_encode(text, ESCAPED_IN_URL).to_string();
        let (port, database) = (self.server.port, escape(database));
        match &self.server.password {
            Some(password) => format!("postgres://postgres:{password}@127.0.0.1:{port}/{database}"),
            None => {
                let socket = escape(&self.server.directories.socket().to_string_lossy());
                format!("postgres://postgres@localhost:{port}/{database}?host={socket}")
            }
        }
    }

    /// One of Postgres's programs, such as `psql`, `pg_dump` or `pg_ctl`, aimed at this server and run as its user.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.server.account.command(self.server.programs.join(program));
        command.env("PGDATA", self.server.directories.data()).env("PGHOST", self.server.directories.socket());
        command.env("PGPORT", self.server.port.to_string()).env("PGUSER", "postgres").env("PGCLIENTENCODING", "UTF8");
        command
    }
}

impl Drop for LocalPostgres {
    fn drop(&mut self) {
        // `wait` first closes the supervisor's standard input, which is its cue to stop the server.
        let _ = self.server.supervisor.wait();
    }
}

/// Leaves out the password.
impl fmt::Debug for LocalPostgres {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LocalPostgres").field("data", &self.server.directories.data()).finish_non_exhaustive()
    }
}

/// The choices for a [`LocalPostgres`].
#[derive(Debug, Default)]
#[must_use]
pub struct LocalPostgresBuilder {
    choices: Choices,
}

impl LocalPostgresBuilder {
    /// Keeps the data and the log in `directory`, which one server can use at a time.
    pub fn keep_in(mut self, directory: impl Into<PathBuf>) -> Self {
        self.choices.kept = Some(directory.into());
        self
    }

    /// Listens on a free port of 127.0.0.1 as well, behind a random password. The URL then has both.
    pub fn loopback(mut self) -> Self {
        self.choices.loopback = true;
        self
    }

    /// Sets a parameter, as in `postgresql.conf`.
    pub fn setting(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.choices.settings.push((name.into(), value.to_string()));
        self
    }

    /// Starts the server, and blocks until it takes connections: about a second.
    pub fn start(self) -> io::Result<LocalPostgres> {
        Ok(LocalPostgres { server: launch(&self.choices)? })
    }
}
