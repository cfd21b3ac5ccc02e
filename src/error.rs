//! What can go wrong, sorted by what the caller should do about it.

use std::{io, time::Duration};

use sqlx::{
    error::DatabaseError,
    postgres::{PgDatabaseError, PgSeverity},
};

use crate::{JobId, JobState};

/// The result of a slotwise call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The SQLSTATE under which the relay gives sqlx the cause of a connection that was not made.
pub(crate) const CANNOT_CONNECT: &str = "08001";

/// A failed call. Its text is one line that gives the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument was refused, and nothing was stored.
    #[error("{0}")]
    InvalidArgument(String),

    /// A limit was passed, and nothing was stored.
    #[error("{0}")]
    LimitExceeded(String),

    /// No such job, batch, worker or daemon exists.
    #[error("{0}")]
    NotFound(String),

    /// The database role lacks the access level that the call needs.
    #[error("{0}; give this role access with slotwise.grant_access")]
    PermissionDenied(String),

    /// The database role may not install or change the schema.
    #[error("{0}; migrate as the schema's owner or, the first time, as a role with CREATE on the database")]
    CannotMigrate(String),

    /// The database has no slotwise schema, or an older one than this release needs.
    #[error("the slotwise schema in this database is missing or out of date; run `slotwise migrate`")]
    NotMigrated,

    /// A later release has migrated the database, which stops a scheduler. Everything else goes on, unless that release
    /// broke the public interface.
    #[error("a later release has migrated the schema to version {found}, and this one knows {known}; upgrade slotwise")]
    #[non_exhaustive]
    SchemaTooNew {
        /// The database's `schema_revision()` or, after a break, its `schema_version()`.
        found: i32,
        /// The latest that this release knows.
        known: i32,
    },

    /// Another worker has registered under this worker's name.
    #[error("another worker has registered as {0:?} and replaced this one; give each worker a name of its own")]
    Replaced(String),

    /// The worker no longer holds the assignment, so the handler's transaction must roll back.
    #[error("this attempt no longer holds job {0}; roll back its transaction")]
    AssignmentLost(JobId),

    /// The operating system refused something that a worker or a scheduler needs, such as a thread.
    #[error("the operating system refused: {0}")]
    System(io::Error),

    /// A provisioner met a failure that will not pass.
    #[error("cannot provision workers: {0}")]
    CannotProvision(String),

    /// The job that was waited for failed, was cancelled or expired.
    #[error("job {job} ended as {state}{}", error.as_ref().map(|error| format!(": {error}")).unwrap_or_default())]
    #[non_exhaustive]
    NotCompleted {
        /// The job.
        job: JobId,
        /// Its final state.
        state: JobState,
        /// Its last error.
        error: Option<String>,
    },

    /// The job that was waited for completed, but its result is not of the type that was asked for.
    #[error("job {job} completed, but its result is not of the expected type: {cause}")]
    #[non_exhaustive]
    UnexpectedResult {
        /// The job.
        job: JobId,
        /// What did not fit.
        cause: serde_json::Error,
    },

    /// No connection could be made, or it broke. A call that was under way may or may not have committed.
    #[error("cannot reach the database: {0}; check the database URL and that Postgres is running")]
    Unreachable(sqlx::Error),

    /// A named statement met another session than the one that prepared it.
    #[error(
        "{0}, as happens behind a transaction-mode pooler; pass --poll-only, or in Rust set `poll_only` on a scheduler \
         or worker and leave a client's `prepare_statements` off"
    )]
    BehindPooler(String),

    /// Postgres refused the call for a reason of its own.
    #[error("{0}")]
    Database(sqlx::Error),
}

impl Error {
    /// Whether the same call may succeed later with nothing changed: an outage, a failover or a conflict.
    pub fn is_transient(&self) -> bool {
        // Connection, read-only standby, rollback, resources, lock time-out, and operator intervention.
        const PASSING: [&str; 7] = ["08", "25006", "25P03", "40", "53", "55P03", "57"];
        match self {
            Self::Unreachable(_) => true,
            // How a standby that has yet to be promoted refuses to read an unlogged table.
            Self::Database(sqlx::Error::Database(error)) if error.message().ends_with("during recovery") => true,
            _ => self.sqlstate().is_some_and(|code| PASSING.iter().any(|prefix| code.starts_with(prefix))),
        }
    }

    /// For the error of a statement that slotwise wrote. `From` also meets the application's own.
    pub(crate) fn of_own_statement(error: sqlx::Error) -> Self {
        match error.as_database_error() {
            Some(refusal) if refusal.code().as_deref() == Some("42501") => {
                Self::PermissionDenied(refusal.message().into())
            }
            _ => error.into(),
        }
    }

    pub(crate) fn sqlstate(&self) -> Option<String> {
        match self {
            Self::Database(sqlx::Error::Database(error)) => error.code().map(Into::into),
            _ => None,
        }
    }

    pub(crate) fn is_lock_timeout(&self) -> bool {
        self.sqlstate().is_some_and(|code| code == "55P03")
    }

    /// By `statement_timeout`, or by somebody's request.
    pub(crate) fn is_cancelled_statement(&self) -> bool {
        self.sqlstate().is_some_and(|code| code == "57014")
    }

    pub(crate) fn no_answer(waited: Duration) -> Self {
        let message = format!("no answer within {}", humantime::format_duration(waited));
        Self::Unreachable(io::Error::new(io::ErrorKind::TimedOut, message).into())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolTimedOut, Protocol, Tls};
        let refusal = match &error {
            Database(refusal) => refusal,
            Io(cause) if cause.to_string().contains("UnsupportedCertVersion") => {
                let remedy = "the server's certificate is of X.509 version 1, so restart this process, and in Rust use slotwise::connect";
                return Self::Unreachable(io::Error::new(cause.kind(), remedy).into());
            }
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut => return Self::Unreachable(error),
            _ => return Self::Database(error),
        };
        let message = refusal.message().to_owned();
        match refusal.code().as_deref() {
            Some("22P05") if message.contains("Unicode escape") => {
                Self::InvalidArgument(format!(r"{message}: Postgres cannot store \u0000 in JSON"))
            }
            // All of class 22, so that text which Postgres cannot store counts as a bad argument too.
            Some(code) if code.starts_with("22") => Self::InvalidArgument(message),
            Some("54000" | "54001") => Self::LimitExceeded(message),
            Some("26000" | "42P05") => Self::BehindPooler(message),
            Some("P0002") => Self::NotFound(message),
            Some("42501") if message.ends_with("schema slotwise") => Self::PermissionDenied(message),
            Some(CANNOT_CONNECT) if is_from_pooler(&**refusal) => Self::Unreachable(io::Error::other(message).into()),
            Some("XX000") if is_from_pooler(&**refusal) => Self::Unreachable(error),
            Some("3F000" | "42883" | "42P01") if message.contains("slotwise") => Self::NotMigrated,
            _ => Self::Database(error),
        }
    }
}

/// Postgres's own errors name the routine that raised them, and if a statement is at fault, the session goes on.
fn is_from_pooler(refusal: &dyn DatabaseError) -> bool {
    let refusal = refusal.try_downcast_ref::<PgDatabaseError>();
    refusal.is_some_and(|refusal| refusal.routine().is_none() || refusal.severity() == PgSeverity::Fatal)
}
