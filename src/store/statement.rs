//! Runs one statement, in a way that a transaction-mode pooler can or cannot follow.

use futures_util::TryStreamExt;
use sqlx::{
    Connection, Executor, FromRow, PgConnection, Postgres,
    postgres::{PgArguments, PgRow},
};

use crate::Result;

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
        let query = query.persistent(self == Self::Prepared);
        let rows = if self == Self::Prepared || connection.is_in_transaction() {
            query.fetch_all(connection).await?
        } else {
            let mut transaction = connection.begin().await?;
            let rows = query.fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            rows
        };
        Ok(rows.iter().map(T::from_row).collect::<Result<_, _>>()?)
    }

    /// Reads rows until one is `enough`, and says whether one was. If so, the connection is left in mid-reply.
    pub(crate) async fn read_until<T: Row>(
        self,
        connection: &mut PgConnection,
        query: Query,
        mut enough: impl FnMut(&T) -> bool,
    ) -> Result<(Vec<T>, bool)> {
        if self == Self::PoolerSafe {
            connection.execute("begin").await?;
        }
        let mut rows = Vec::new();
        let mut reply = query.persistent(self == Self::Prepared).fetch(&mut *connection);
        while let Some(row) = reply.try_next().await? {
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

/// The row of a query that always returns one.
pub(crate) fn only<T>(rows: Vec<T>) -> Result<T> {
    Ok(rows.into_iter().next().ok_or(sqlx::Error::RowNotFound)?)
}
