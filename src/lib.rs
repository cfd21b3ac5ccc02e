//! A job scheduler that lives in Postgres.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod client;
mod cron;
mod error;
mod ids;
mod job;
#[cfg(feature = "local-postgres")]
mod local_postgres;
#[doc(hidden)]
mod placement;
pub mod provision;
mod scheduler;
mod store;
pub mod testing;
#[cfg(feature = "web")]
mod text;
#[cfg(feature = "web")]
mod web;
mod worker;

pub use client::{
    Access, Client, Enqueued, Executor, JobFilter, NewDaemon, NewSchedule, PoolSettings, QueueSettings, Restart,
    Strategy, enqueue, enqueue_many, views,
};
pub use error::{Error, Result};
pub use ids::{AssignmentId, JobId, WorkerId};
pub use job::{Job, JobState, LabelValue, NewJob, Quantity, Sticky, UniqueUntil};
#[cfg(feature = "local-postgres")]
pub use local_postgres::{LocalPostgres, LocalPostgresBuilder};
pub use scheduler::Scheduler;
pub use store::{
    connect::connect,
    migrate::{migrate, migration_script},
    worker::assignments::Peer,
};
pub use tokio_util::sync::CancellationToken;
#[cfg(feature = "web")]
pub use web::{Dashboard, Metrics};
pub use worker::{Context, Worker, WorkerBuilder};

#[cfg(doctest)]
#[doc = include_str!("../docs/workers.md")]
struct WorkersPage;

#[cfg(feature = "benchmarks")]
#[doc(hidden)]
pub mod benchmarks {
    pub use crate::placement::{ClassSpec, Plan, PoolState, QueueItem, WorkerSpec};
}
