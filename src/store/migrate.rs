//! Installs and upgrades the schema.

use std::{fmt::Write, time::Duration};

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, PgPool};
use tokio::time::Instant;

use super::{
    connect::{open, options_of},
    link::Link,
    statement::{Statements, only},
};
use crate::{Error, Result};

macro_rules! files {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name, ".sql"))),+]
    };
}

/// Forward only. A change under `sql/` needs a new entry too, even an empty one: the version says what is installed.
const MIGRATIONS: &[&str] = files!["migrations": "0001_tables"];

/// The current functions and views, each after those it is built on.
const DEFINITIONS: &[&str] = files!["sql":
    "values/conversions",
    "values/checks",
    "values/selectors",
    "values/resources",
    "feed/publish",
    "feed/fence",
    "feed/epoch",
    "feed/read",
    "feed/fold",
    "workers/condition",
    "rounds/shapes",
    "operators/settings",
    "operators/pools",
    "operators/queues",
    "views/jobs",
    "views/workers",
    "views/health",
    "views/queues",
    "views/definitions",
    "jobs/validate",
    "jobs/from_json",
    "jobs/waiting",
    "jobs/unique_keys",
    "jobs/dependencies",
    "jobs/enqueue",
    "jobs/enqueue_many",
    "jobs/find",
    "jobs/cancel",
    "jobs/retry",
    "workers/register",
    "workers/heartbeat",
    "workers/receive",
    "workers/complete",
    "workers/fail",
    "operators/workers",
    "operators/daemons",
    "operators/schedules",
    "operators/explain",
    "operators/access",
    "operators/bench",
    "rounds/load",
    "rounds/classes",
    "rounds/assign",
    "rounds/remember",
    "rounds/commit",
    "rounds/replicas",
    "sweeps/run",
    "sweeps/forecast",
    "sweeps/health",
    "sweeps/deadlines",
    "sweeps/stops",
    "sweeps/gangs",
    "sweeps/daemons",
    "sweeps/cron",
    "sweeps/retention",
    "sweeps/records",
    "provision/fleets",
    "provision/survey",
    "install/finish",
];

const BEGIN: &str = include_str!("../../sql/install/begin.sql");
const VERSION: i32 = MIGRATIONS.len() as i32;

/// How long an upgrade keeps backing off from the application's open transactions.
const PATIENCE: Duration = Duration::from_secs(60);

/// Installs the `slotwise` schema or brings it up to date, in one transaction.
///
/// Safe to repeat and to run from several processes at once. It needs no superuser or extension, and keeps its ledger
/// inside the schema, apart from the application's own migrations.
///
/// # Errors
///
/// [`Error::CannotMigrate`] if the role lacks the right, and [`Error::SchemaTooNew`] after a later release's migration.
pub async fn migrate(pool: &PgPool) -> Result<()> {
    let give_up_at = Instant::now() + PATIENCE;
    loop {
        match try_migrate(pool).await {
            Err(error) if error.sqlstate().is_some() && error.is_transient() && Instant::now() < give_up_at => {
                tracing::warn!(%error, "the migration backed off and will try again");
                tokio::time::sleep(Duration::from_millis(fastrand::u64(500..1500))).await;
            }
            Err(Error::PermissionDenied(cause)) => return Err(Error::CannotMigrate(cause)),
            outcome => return outcome,
        }
    }
}

async fn try_migrate(pool: &PgPool) -> Result<()> {
    let mut connection = open(&options_of(pool)).await?;
    if installed_version(&mut connection).await? < VERSION {
        connection.execute(AssertSqlSafe(migration_script())).await?;
    }
    let found = installed_version(&mut connection).await?;
    connection.close().await?;
    accept(found)
}

async fn installed_version(connection: &mut PgConnection) -> Result<i32> {
    match Statements::PoolerSafe.fetch(connection, query!("schema_version")).await {
        Err(Error::NotMigrated) => Ok(0),
        rows => only(rows?).map(|(version,)| version),
    }
}

/// The SQL that [`migrate`] runs, for those who apply it with psql or a migration tool of their own.
pub fn migration_script() -> String {
    let mut steps = String::new();
    for (version, migration) in (1..).zip(MIGRATIONS) {
        let _ = write!(
            steps,
            "if installed < {version} then execute $migration$\n{migration}$migration$;\n\
             insert into slotwise.migration (version) values ({version});\nend if;\n\n"
        );
    }
    let definitions = DEFINITIONS.join("\n");
    format!(
        "begin;\n\n{BEGIN}\ndo $install$\n\
         declare installed int := (select coalesce(max(version), 0) from slotwise.migration);\nbegin\n\n{steps}\
         if installed < {VERSION} then execute $definitions$\n{definitions}$definitions$;\nend if;\n\n\
         end $install$;\n\ncommit;\n"
    )
}

/// Fails unless the database has exactly the schema that this release was built for.
pub(crate) async fn check_schema(link: &mut Link) -> Result<()> {
    let (found,) = link.fetch_one(query!("schema_version")).await?;
    accept(found)
}

fn accept(found: i32) -> Result<()> {
    match found.cmp(&VERSION) {
        std::cmp::Ordering::Less => Err(Error::NotMigrated),
        std::cmp::Ordering::Equal => Ok(()),
        std::cmp::Ordering::Greater => Err(Error::SchemaTooNew { found, known: VERSION }),
    }
}
