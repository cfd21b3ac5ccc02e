//! A connection of a long-running process, replaced whenever it fails.

use std::time::Duration;

use sqlx::{Executor, PgConnection, PgPool};

use super::{
    connect::{open, within},
    statement::{Query, Row, Statements, fetch_in_transaction, only, watch_client},
};
use crate::{Error, Result};

const PREPARE_SESSION: &str = include_str!("../../sql/queries/prepare_session.sql");

const FIRST_TIME_LIMIT: Duration = Duration::from_secs(3);
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(120);

/// Takes only its settings from the application's pool, so that neither can starve the other.
pub(crate) struct Link {
    pool: PgPool,
    statements: Statements,
    connection: Option<PgConnection>,
    time_limit: Duration,
    shortest_time_limit: Duration,
}

impl Link {
    pub(crate) fn new(pool: &PgPool, statements: Statements) -> Self {
        let (time_limit, shortest_time_limit) = (FIRST_TIME_LIMIT, FIRST_TIME_LIMIT);
        Self { pool: pool.clone(), statements, connection: None, time_limit, shortest_time_limit }
    }

    /// How long a call may take before its connection counts as dead.
    pub(crate) fn set_time_limit(&mut self, limit: Duration) {
        (self.time_limit, self.shortest_time_limit) = (limit, limit);
    }

    /// Runs `query` as a transaction of its own. After a transient error it may or may not have committed.
    pub(crate) async fn fetch<T: Row>(&mut self, query: Query) -> Result<Vec<T>> {
        let mut connection = self.take_connection().await?;
        let started = tokio::time::Instant::now();
        let rows = within(self.time_limit, self.fetch_on(&mut connection, query)).await;
        self.adapt_time_limit(started.elapsed(), rows.is_ok());
        if rows.as_ref().err().is_none_or(is_about_the_call) {
            self.connection = Some(connection);
        }
        rows
    }

    /// Reads rows until one is `enough`. To stop early closes the connection, the one way to refuse the rest.
    pub(crate) async fn read_until<T: Row>(&mut self, query: Query, enough: impl FnMut(&T) -> bool) -> Result<Vec<T>> {
        let mut connection = self.take_connection().await?;
        let started = tokio::time::Instant::now();
        let read = within(self.time_limit, self.statements.read_until(&mut connection, query, enough)).await;
        self.adapt_time_limit(started.elapsed(), read.is_ok());
        let (rows, stopped_early) = read?;
        self.connection = (!stopped_early).then_some(connection);
        Ok(rows)
    }

    /// Taken out, so that a failed or abandoned call closes it, which also ends its statement on the server.
    async fn take_connection(&mut self) -> Result<PgConnection> {
        if let Some(connection) = self.connection.take() {
            return Ok(connection);
        }
        let mut connection = open(&self.pool).await?;
        if self.statements == Statements::Prepared {
            let prepare = async {
                connection.execute(PREPARE_SESSION).await?;
                watch_client(&mut connection).await
            };
            within(self.time_limit, prepare).await?;
        }
        Ok(connection)
    }

    async fn fetch_on<T: Row>(&self, connection: &mut PgConnection, query: Query) -> Result<Vec<T>> {
        match self.statements {
            Statements::Prepared => self.statements.fetch(connection, query).await,
            Statements::PoolerSafe => fetch_in_transaction(connection, query, Some(self.time_limit)).await,
        }
    }

    pub(crate) async fn fetch_one<T: Row>(&mut self, query: Query) -> Result<T> {
        only(self.fetch(query).await?)
    }

    pub(crate) async fn execute(&mut self, query: Query) -> Result<()> {
        self.fetch::<()>(query).await.map(drop)
    }

    /// A call that is merely slow gets longer each time, and quick calls win the short limit back by degrees.
    fn adapt_time_limit(&mut self, took: Duration, succeeded: bool) {
        if took >= self.time_limit {
            self.time_limit = (self.time_limit * 2).min(LONGEST_TIME_LIMIT);
        } else if succeeded && took < self.time_limit / 4 {
            self.time_limit = self.time_limit.mul_f32(0.95).max(self.shortest_time_limit);
        }
    }
}

/// Whether `error` leaves no doubt about the connection.
fn is_about_the_call(error: &Error) -> bool {
    matches!(error, Error::InvalidArgument(_) | Error::LimitExceeded(_) | Error::NotFound(_)) || error.is_lock_timeout()
}
