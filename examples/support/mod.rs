//! What the examples share.

use slotwise::LocalPostgres;
use sqlx::PgPool;

/// A migrated database: the one in `DATABASE_URL`, or else a private one that lasts as long as the second value.
pub async fn database() -> anyhow::Result<(PgPool, Option<LocalPostgres>)> {
    let (url, postgres) = match std::env::var("DATABASE_URL") {
        Ok(url) => (url, None),
        Err(_) => LocalPostgres::start().map(|postgres| (postgres.url(), Some(postgres)))?,
    };
    let pool = slotwise::connect(&url).await?;
    slotwise::migrate(&pool).await?;
    Ok((pool, postgres))
}
