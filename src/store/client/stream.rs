//! Reads a reply that may not fit in memory.

use futures_util::TryStreamExt;
use sqlx::PgPool;

use super::executor::Call;
use crate::{
    Error,
    store::statement::{Row, begin_with_limits},
};

/// Hands over each row as it arrives. It works through a pooler too.
pub(crate) async fn for_each_row<T: Row, E: From<Error>>(
    pool: &PgPool,
    call: impl Call,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    // Out of the pool, since to close the connection is the one way to refuse the rest of a reply.
    let mut connection = pool.acquire().await.map_err(Error::from)?.detach();
    sqlx::raw_sql(begin_with_limits(None)).execute(&mut connection).await.map_err(Error::of_own_statement)?;
    let mut rows = call().persistent(false).fetch(&mut connection);
    while let Some(row) = rows.try_next().await.map_err(Error::of_own_statement)? {
        take(T::from_row(&row).map_err(Error::from)?)?;
    }
    drop(rows);
    sqlx::raw_sql("commit").execute(&mut connection).await.map_err(Error::of_own_statement)?;
    Ok(())
}
