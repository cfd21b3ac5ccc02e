//! Runs the two parts of a migration, and tries again when one has to back off.

use std::time::Duration;

use sqlx::{AssertSqlSafe, Connection, Executor, PgPool, postgres::PgPoolOptions};
use tokio::time::{Instant, sleep};

use super::{
    installed::Installed,
    scripts::{migration_script, migration_second_part},
};
use crate::{
    Error, Result,
    store::{
        connect::{open, options_of, time_to_connect},
        link::Link,
        statement::Statements,
    },
};

/// How long an upgrade keeps backing off from the application's open transactions.
const PATIENCE: Duration = Duration::from_secs(60);

/// Another process is running the second part.
const OBJECT_IN_USE: &str = "55006";

/// In place of the role's and the database's. The second part has no transaction in which to set them.
const SESSION_SETTINGS: [(&str, &str); 5] = [
    ("statement_timeout", "0"),
    ("lock_timeout", "0"),
    ("default_transaction_isolation", "read committed"),
    ("search_path", "pg_catalog,pg_temp"),
    ("standard_conforming_strings", "on"),
];
const LIFT_TIME_LIMIT: &str = include_str!("../../../sql/queries/migrate/lift_time_limit.sql");

/// Installs the `slotwise` schema or brings it up to date, under live traffic.
///
/// Everything works after one short transaction. An upgrade then builds indexes and fills in rows, which holds up
/// nobody, but waits for the transactions that were open before it. A later release's schema is left as it is.
///
/// Safe to repeat, to interrupt and to run from several processes at once. It needs no superuser or extension, and
/// keeps its ledger inside the schema, apart from the application's own migrations.
///
/// # Errors
///
/// [`Error::CannotMigrate`] if the role lacks the right, and [`Error::SchemaTooNew`] if a later release has broken the
/// public interface.
pub async fn migrate(pool: &PgPool) -> Result<()> {
    let pool = &without_time_limits(pool).await?;
    let mut give_up_at = Instant::now() + PATIENCE;
    let mut awaits_another = false;
    loop {
        match try_migrate(pool).await {
            Err(error) if error.sqlstate().is_some_and(|code| code == OBJECT_IN_USE) => {
                if !std::mem::replace(&mut awaits_another, true) {
                    tracing::info!("{error}; waiting for it");
                }
                give_up_at = Instant::now() + PATIENCE;
            }
            Err(error) if error.sqlstate().is_some() && error.is_transient() && Instant::now() < give_up_at => {
                tracing::warn!(%error, "the migration backed off and will try again");
            }
            Err(Error::PermissionDenied(cause)) => return Err(Error::CannotMigrate(cause)),
            outcome => return outcome,
        }
        sleep(Duration::from_millis(fastrand::u64(500..1500))).await;
    }
}

/// The settings go with the login, since `SET` would stay behind in a pooler's connection. A pooler may refuse them.
async fn without_time_limits(pool: &PgPool) -> Result<PgPool> {
    let options = options_of(pool).options(SESSION_SETTINGS);
    let unlimited = PgPoolOptions::new().acquire_timeout(time_to_connect(pool)).connect_lazy_with(options);
    match open(&unlimited).await {
        Ok(connection) => Ok(connection.close().await.map(|()| unlimited)?),
        Err(_) => Ok(pool.clone()),
    }
}

async fn try_migrate(pool: &PgPool) -> Result<()> {
    if is_finished(pool).await? {
        return Ok(());
    }
    // On a schema of this revision, it mends what a restore left out.
    execute(pool, vec![migration_script()]).await?;
    if is_finished(pool).await? {
        return Ok(());
    }
    tracing::info!("the schema works; building its indexes, once the transactions that are open have ended");
    execute(pool, migration_second_part().split("\n\n").map(str::to_owned).collect()).await
}

async fn is_finished(pool: &PgPool) -> Result<bool> {
    let mut link = Link::new(pool, Statements::PoolerSafe);
    link.set_time_limit(PATIENCE);
    match Installed::read(&mut link).await {
        Err(Error::NotMigrated) => Ok(false),
        Err(error) => Err(error),
        Ok(installed) if installed.is_behind() || installed.is_ahead() => Ok(installed.is_ahead()),
        Ok(_) => link.fetch_one(query!("migrate/is_finished")).await.map(|(finished,)| finished),
    }
}

async fn execute(pool: &PgPool, scripts: Vec<String>) -> Result<()> {
    let mut connection = open(pool).await?;
    connection.execute(LIFT_TIME_LIMIT).await?;
    for script in scripts {
        connection.execute(AssertSqlSafe(script)).await.map_err(Error::of_own_statement)?;
    }
    Ok(connection.close().await?)
}
