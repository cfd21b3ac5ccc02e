//! A private Postgres, started from the installed server programs.

mod account;
mod builder;
mod directories;
mod programs;

use std::{
    fmt, io,
    path::PathBuf,
    process::{Child, Command},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use self::builder::LocalPostgresBuilder;
use self::{account::Account, directories::Directories};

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
    supervisor: Child,
    account: Account,
    programs: PathBuf,
    directories: Directories,
    port: u16,
    /// Present on loopback. The socket needs none, as its directory is private.
    password: Option<String>,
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
        let (port, database) = (self.port, escape(database));
        match &self.password {
            Some(password) => format!("postgres://postgres:{password}@127.0.0.1:{port}/{database}"),
            None => {
                let socket = escape(&self.directories.socket().to_string_lossy());
                format!("postgres://postgres@localhost:{port}/{database}?host={socket}")
            }
        }
    }

    /// One of Postgres's programs, such as `psql`, `pg_dump` or `pg_ctl`, aimed at this server and run as its user.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.account.command(self.programs.join(program));
        command.env("PGDATA", self.directories.data()).env("PGHOST", self.directories.socket());
        command.env("PGPORT", self.port.to_string()).env("PGUSER", "postgres").env("PGCLIENTENCODING", "UTF8");
        command
    }
}

impl Drop for LocalPostgres {
    fn drop(&mut self) {
        // `wait` first closes the supervisor's standard input, which is its cue to stop the server.
        let _ = self.supervisor.wait();
    }
}

/// Leaves out the password.
impl fmt::Debug for LocalPostgres {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LocalPostgres").field("data", &self.directories.data()).finish_non_exhaustive()
    }
}
