//! Removes what a benchmark made.

use sqlx::PgPool;

use super::{link::Link, statement::Statements};
use crate::Result;

pub(crate) async fn remove(pool: &PgPool, name: &str) -> Result<()> {
    let mut link = Link::new(pool, Statements::PoolerSafe);
    while link.fetch_one::<(bool,)>(query!("remove_bench").bind(name)).await? != (true,) {}
    Ok(())
}
