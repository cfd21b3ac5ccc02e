//! Runs a call on whatever the application holds: a pool, a connection or a transaction.

use sqlx::{Connection, PgConnection, PgPool, Postgres, Transaction, pool::PoolConnection};

use crate::{
    Error, Result,
    store::statement::{Query, Row, Statements, watch_client},
};

const READ_ONLY: &str = "25006";

/// Makes a query, and can make it again for another connection.
pub(crate) trait Call: Fn() -> Query + Send + Sync {}

impl<F: Fn() -> Query + Send + Sync> Call for F {}

/// Where jobs are enqueued: a `&PgPool`, or a `&mut` to a connection or transaction.
///
/// Each of those converts by itself. Name this type only to write a function that takes any of them.
#[derive(Debug)]
pub struct Executor<'c>(Target<'c>);

#[derive(Debug)]
enum Target<'c> {
    Pool(&'c PgPool),
    Connection(&'c mut PgConnection),
}

impl<'c> From<&'c PgPool> for Executor<'c> {
    fn from(pool: &'c PgPool) -> Self {
        Self(Target::Pool(pool))
    }
}

impl<'c> From<&'c mut PgConnection> for Executor<'c> {
    fn from(connection: &'c mut PgConnection) -> Self {
        Self(Target::Connection(connection))
    }
}

impl<'c> From<&'c mut PoolConnection<Postgres>> for Executor<'c> {
    fn from(connection: &'c mut PoolConnection<Postgres>) -> Self {
        Self(Target::Connection(connection))
    }
}

impl<'c> From<&'c mut Transaction<'_, Postgres>> for Executor<'c> {
    fn from(transaction: &'c mut Transaction<'_, Postgres>) -> Self {
        Self(Target::Connection(transaction))
    }
}

impl Executor<'_> {
    pub(crate) async fn fetch<T: Row>(self, statements: Statements, call: impl Call) -> Result<Vec<T>> {
        match self.0 {
            Target::Pool(pool) => on_pool(pool, statements, call).await,
            Target::Connection(connection) => on_connection(connection, statements, call).await,
        }
    }
}

/// After a failover every idle connection may lead to the demoted server. It stored nothing, so the next one is tried.
async fn on_pool<T: Row>(pool: &PgPool, statements: Statements, call: impl Call) -> Result<Vec<T>> {
    let mut suspects = pool.size();
    loop {
        let mut checked_out = CheckedOut { connection: pool.acquire().await?, reusable: false };
        // A named statement has no transaction to carry the setting, so the first one is preceded by it.
        if statements == Statements::Prepared && checked_out.connection.cached_statements_size() == 0 {
            watch_client(&mut checked_out.connection).await?;
        }
        let rows = statements.fetch(&mut checked_out.connection, call()).await;
        checked_out.reusable = !rows.as_ref().is_err_and(Error::is_transient);
        match rows {
            Err(error) if suspects > 0 && error.sqlstate().as_deref() == Some(READ_ONLY) => suspects -= 1,
            rows => return rows,
        }
    }
}

/// Keeps a connection out of the pool if its call failed in passing or was abandoned. Closing ends its statement.
struct CheckedOut {
    connection: PoolConnection<Postgres>,
    reusable: bool,
}

impl Drop for CheckedOut {
    fn drop(&mut self) {
        if !self.reusable {
            self.connection.close_on_drop();
        }
    }
}

async fn on_connection<T: Row>(
    connection: &mut PgConnection,
    statements: Statements,
    call: impl Call,
) -> Result<Vec<T>> {
    // A pooler-safe call commits a transaction of its own, which must never be the caller's.
    if statements == Statements::PoolerSafe && !connection.is_in_transaction() && began_by_hand(connection).await? {
        return statements.fetch_bare(connection, call()).await;
    }
    statements.fetch(connection, call()).await
}

/// sqlx does not know of a transaction that was begun with the statement `BEGIN`.
async fn began_by_hand(connection: &mut PgConnection) -> Result<bool> {
    let probe = sqlx::raw_sql(include_str!("../../../sql/queries/client/in_transaction.sql"));
    Ok(sqlx::Row::try_get(&probe.fetch_one(connection).await?, 0)?)
}
