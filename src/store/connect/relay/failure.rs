//! Why a connection was not made, in the form in which sqlx can be told.

use std::{fmt::Display, io};

use crate::error::CANNOT_CONNECT;

/// No line of `pg_hba.conf` admits the connection, though one may admit it with or without TLS.
pub(crate) const NOT_ADMITTED: &str = "28000";

pub(super) type Attempt<T> = Result<T, Failure>;

pub(super) struct Failure {
    pub sqlstate: String,
    pub message: String,
}

impl Failure {
    pub(super) fn new(cause: impl Display) -> Self {
        Self { sqlstate: CANNOT_CONNECT.to_owned(), message: cause.to_string() }
    }

    /// Whether the server refused the role, the database or a setting, after which libpq tries no other host.
    pub(super) fn is_final(&self) -> bool {
        // Connection, resources, operator intervention, and a pooler's.
        !["08", "53", "57", "XX"].iter().any(|class| self.sqlstate.starts_with(class))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}
