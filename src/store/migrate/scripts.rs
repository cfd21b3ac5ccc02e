//! The SQL of a migration: one short transaction, and a second part for what takes long.

macro_rules! sql_file {
    ($folder:literal, $name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name, ".sql"))
    };
}

macro_rules! files {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(sql_file!($folder, $name)),+]
    };
}

/// Forward only. After a release, a change under `sql/` needs a new entry too, even an empty one.
const MIGRATIONS: &[&str] = files!["migrations": "0001_tables", "0002_second_release"];

/// The revision of the schema that this release installs.
pub(crate) const REVISION: i32 = MIGRATIONS.len() as i32;

/// The current functions and views, each after those it is built on.
const DEFINITIONS: &[&str] = files!["sql":
    "install/revision",
    "install/mend",
    "install/replica_identities",
    "health/migration",
    "install/steps",
    "values/conversions",
    "values/text",
    "values/checks",
    "values/times",
    "values/cron",
    "values/firings",
    "values/selectors",
    "values/resources",
    "values/quotas",
    "explain/commands",
    "feed/publish",
    "feed/fence",
    "feed/epoch",
    "feed/read",
    "feed/fold",
    "workers/condition",
    "jobs/class",
    "rounds/shapes",
    "daemons/definitions",
    "operators/settings",
    "transactions/limits",
    "operators/pools",
    "operators/queues",
    "jobs/lookups",
    "jobs/runs",
    "batches/members",
    "batches/counts",
    "usage/holdings",
    "usage/meters",
    "usage/guarantees",
    "views/usage",
    "views/jobs",
    "views/attempts",
    "views/batches",
    "views/workers",
    "views/pools",
    "views/devices",
    "views/schedulers",
    "views/queues",
    "explain/reasons",
    "views/demand",
    "explain/remedies",
    "views/daemons",
    "views/schedules",
    "enqueue/from_json",
    "transactions/isolation",
    "jobs/waiting",
    "keys/claim",
    "keys/edit",
    "jobs/dependencies",
    "batches/waiters",
    "batches/circles",
    "enqueue/store",
    "enqueue/checks",
    "enqueue/enqueue",
    "enqueue/own_options",
    "keys/lists",
    "enqueue/enqueue_many",
    "jobs/find",
    "jobs/read",
    "jobs/cancel",
    "jobs/retry",
    "explain/retry",
    "jobs/update",
    "batches/by_name",
    "workers/lives",
    "workers/register",
    "workers/heartbeat",
    "workers/receive",
    "workers/prefetch",
    "attempts/rendezvous",
    "attempts/shares",
    "attempts/prepare",
    "attempts/open",
    "attempts/failures",
    "attempts/stops",
    "attempts/judge",
    "attempts/close",
    "records/fence",
    "records/log_limit",
    "records/log_chunks",
    "records/append_log",
    "records/read_log",
    "records/progress",
    "records/checkpoints",
    "records/exits",
    "daemons/readiness",
    "daemons/stops",
    "daemons/shutdown",
    "workers/reports",
    "operators/workers",
    "operators/homes",
    "operators/daemons",
    "operators/schedules",
    "explain/explain",
    "operators/access",
    "operators/bench",
    "dashboard/excerpts",
    "dashboard/search",
    "dashboard/actions",
    "dashboard/failures",
    "dashboard/job",
    "dashboard/log",
    "dashboard/batches",
    "dashboard/schedules",
    "rounds/load",
    "rounds/heads",
    "rounds/families",
    "rounds/homes",
    "rounds/notes",
    "rounds/preemption",
    "rounds/commit",
    "rounds/replicas",
    "rounds/verdicts",
    "sweeps/budget",
    "sweeps/run",
    "sweeps/forecast",
    "sweeps/evictions",
    "sweeps/lost",
    "sweeps/deadlines",
    "sweeps/cancellations",
    "sweeps/gangs",
    "sweeps/daemons",
    "sweeps/schedules",
    "sweeps/moves",
    "sweeps/dependencies",
    "sweeps/batches",
    "sweeps/usage",
    "retention/kept_parents",
    "retention/kept_batches",
    "retention/job_records",
    "retention/removal",
    "retention/finished_jobs",
    "retention/lives",
    "retention/bindings",
    "retention/small_rows",
    "provision/fleets",
    "provision/snapshot",
    "health/daemons",
    "health/jobs",
    "health/batches",
    "health/schedulers",
    "health/refused_rounds",
    "health/provisioners",
    "health/workers",
    "health/schedules",
    "health/guarantees",
    "health/gpus",
    "views/health",
    "dashboard/workers",
    "dashboard/worker_attempts",
    "dashboard/queues",
    "dashboard/teams",
    "dashboard/daemons",
    "dashboard/size",
    "released/provisioner",
    "released/scheduler",
    "released/schedules",
    "install/fills",
    "install/vacuum",
    "install/finish",
];

/// `slotwise doctor` also runs these rules of `health` where there is no schema, so their files are bare queries.
const CATALOG_RULES: &str = concat!(
    "create or replace view slotwise._snapshot_problem as\n",
    sql_file!("sql", "health/snapshots"),
    ";\ncreate or replace view slotwise._lock_problem as\n",
    sql_file!("sql", "health/locks"),
    ";",
);

const LARGE_INDEXES: &str = sql_file!("sql", "install/large_indexes");

/// The transaction that [`migrate`](crate::migrate) runs first, for psql or a migration tool of your own.
///
/// Everything works once it has committed. After an upgrade, run [`migration_second_part`] too.
pub fn migration_script() -> String {
    let migrations = (1..).zip(MIGRATIONS).map(|(revision, migration)| {
        format!(
            "if installed < {revision} then execute $migration$\n{migration}$migration$;\n\
             insert into slotwise.migration (version) values ({revision});\nend if;\n"
        )
    });
    format!(
        sql_file!("sql", "install/transaction"),
        revision = REVISION,
        begin = sql_file!("sql", "install/begin"),
        lock = sql_file!("sql", "install/lock"),
        migrations = Vec::from_iter(migrations).join("\n"),
        definitions = [&[CATALOG_RULES], DEFINITIONS].concat().join("\n"),
        large_indexes = LARGE_INDEXES.replace(" concurrently", ""),
    )
}

/// The statements that [`migrate`](crate::migrate) runs after [`migration_script`], with a blank line between them.
///
/// They build indexes and fill in rows without holding up traffic. Run each outside a transaction.
pub fn migration_second_part() -> String {
    format!(
        sql_file!("sql", "install/second_part"),
        revision = REVISION,
        large_indexes = LARGE_INDEXES,
        retired = sql_file!("sql", "install/retired"),
    )
}
