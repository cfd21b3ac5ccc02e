//! Runs one statement, in a way that a transaction-mode pooler can or cannot follow.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, Connection, Executor, FromRow, PgConnection, Postgres, Transaction,
    postgres::{PgArguments, PgRow},
};

use crate::{Error, Result};

/// Begins a transaction with no help from the schema.
pub(crate) const BEGIN: &str = "begin isolation level read committed";

const WATCH_CLIENT: &str = include_str!("../../sql/queries/watch_client.sql");

/// Has the server end a session's statement once its connection is closed, which is how every caller gives up.
pub(crate) async fn watch_client(connection: &mut PgConnection) -> Result<()> {
    const INVALID_PARAMETER_VALUE: &str = "22023";
    match connection.execute(WATCH_CLIENT).await {
        // A server on Windows cannot watch.
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(INVALID_PARAMETER_VALUE) => Ok(()),
        outcome => Ok(outcome.map(drop)?),
    }
}

pub(crate) type Query = sqlx::query::Query<'static, Postgres, PgArguments>;

/// A type that a result row is read into: a tuple, or a struct that derives `FromRow`.
pub(crate) trait Row: for<'r> FromRow<'r, PgRow> {}

impl<T: for<'r> FromRow<'r, PgRow>> Row for T {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Statements {
    /// Named statements: one trip a call, on a connection that keeps its session.
    Prepared,
    /// Unnamed statements. Parse and execute are two trips, so a transaction holds them to one server connection.
    PoolerSafe,
}

impl Statements {
    pub(crate) fn for_poll_only(poll_only: bool) -> Self {
        if poll_only { Self::PoolerSafe } else { Self::Prepared }
    }

    /// Runs `query` in the connection's transaction if it has one, and otherwise commits it.
    pub(crate) async fn fetch<T: Row>(self, connection: &mut PgConnection, query: Query) -> Result<Vec<T>> {
        if self == Self::Prepared || connection.is_in_transaction() {
            self.fetch_bare(connection, query).await
        } else {
            fetch_in_transaction(connection, query, None).await
        }
    }

    /// Runs `query` with nothing around it.
    pub(crate) async fn fetch_bare<T: Row>(self, connection: &mut PgConnection, query: Query) -> Result<Vec<T>> {
        let rows = query.persistent(self == Self::Prepared).fetch_all(connection).await;
        Ok(rows.map_err(Error::of_own_statement)?.iter().map(T::from_row).collect::<Result<_, _>>()?)
    }

    /// Reads rows until one is `enough`, and says whether one was. If so, the connection is left in mid-reply.
    pub(crate) async fn read_until<T: Row>(
        self,
        connection: &mut PgConnection,
        query: Query,
        mut enough: impl FnMut(&T) -> bool,
    ) -> Result<(Vec<T>, bool)> {
        if self == Self::PoolerSafe {
            connection.execute(begin_with_limits(None)).await.map_err(Error::of_own_statement)?;
        }
        let mut rows = Vec::new();
        let mut reply = query.persistent(self == Self::Prepared).fetch(&mut *connection);
        while let Some(row) = reply.try_next().await.map_err(Error::of_own_statement)? {
            if enough(rows.push_mut(T::from_row(&row)?)) {
                return Ok((rows, true));
            }
        }
        drop(reply);
        if self == Self::PoolerSafe {
            connection.execute("commit").await?;
        }
        Ok((rows, false))
    }
}

/// Runs `query` unnamed in a transaction of its own, which the server ends if it is idle for `idle_limit`.
pub(crate) async fn fetch_in_transaction<T: Row>(
    connection: &mut PgConnection,
    query: Query,
    idle_limit: Option<Duration>,
) -> Result<Vec<T>> {
    match connection.begin_with(begin_with_limits(idle_limit)).await.map_err(Error::of_own_statement) {
        Ok(transaction) => return fetch_and_commit(transaction, query).await,
        // The query may work all the same, as those of `migrate` do. If not, its own error says more.
        Err(Error::NotMigrated | Error::PermissionDenied(_)) => {}
        Err(error) => return Err(error),
    }
    fetch_and_commit(connection.begin_with(BEGIN).await?, query).await
}

pub(crate) fn begin_with_limits(idle_limit: Option<Duration>) -> AssertSqlSafe<String> {
    let idle_ms = idle_limit.map_or("null".to_owned(), |limit| limit.as_millis().min(i32::MAX as u128).to_string());
    AssertSqlSafe(format!(include_str!("../../sql/queries/begin.sql"), idle_ms))
}

async fn fetch_and_commit<T: Row>(mut transaction: Transaction<'_, Postgres>, query: Query) -> Result<Vec<T>> {
    let rows = Statements::PoolerSafe.fetch_bare(&mut transaction, query).await?;
    transaction.commit().await?;
    Ok(rows)
}

/// The row of a query that always returns one.
pub(crate) fn only<T>(rows: Vec<T>) -> Result<T> {
    Ok(rows.into_iter().next().ok_or(sqlx::Error::RowNotFound)?)
}
