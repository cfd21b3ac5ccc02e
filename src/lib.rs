//! A job scheduler that lives in Postgres, and places jobs on workers by labels, weights, stickiness and resources.
//!
//! An application enqueues jobs in its own transactions. A [`Scheduler`] assigns each to a [`Worker`], which runs its
//! handler. They talk only to the database, so they may share one process, as here, or each have many.
//!
//! ```no_run
//! use slotwise::{CancellationToken, Client, Job, Scheduler, Worker};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Shout {
//!     text: String,
//! }
//!
//! impl Job for Shout {
//!     const KIND: &str = "shout";
//! }
//!
//! #[tokio::main]
//! async fn main() -> slotwise::Result<()> {
//!     let pool = slotwise::connect("postgres://localhost/app").await?;
//!     slotwise::migrate(&pool).await?;
//!
//!     let shutdown = CancellationToken::new();
//!     let scheduler = Scheduler::new(pool.clone()).run(shutdown.clone());
//!     let worker = Worker::builder("worker-1")
//!         .label("zone", "a")
//!         .handle(|job: Shout, _| async move { Ok(job.text.to_uppercase()) })
//!         .run(pool.clone(), shutdown.clone());
//!
//!     let application = async {
//!         let id = slotwise::enqueue(&pool, Shout { text: "hello".into() }.requires("zone=a")).await?;
//!         let shouted: String = Client::new(pool.clone()).wait(id).await?;
//!         assert_eq!(shouted, "HELLO");
//!         shutdown.cancel();
//!         Ok(())
//!     };
//!     tokio::try_join!(scheduler, worker, application)?;
//!     Ok(())
//! }
//! ```
//!
//! A job runs at least once, so make a handler safe to repeat, or finish it with [`Context::complete_in`].
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | install or upgrade the schema | [`migrate`], [`migration_script`], [`migration_second_part`] |
//! | describe a job | [`Job`], [`NewJob`] |
//! | enqueue, also inside a transaction | [`enqueue`], [`enqueue_many`] |
//! | wait, inspect, cancel, configure, add schedules and daemons | [`Client`], [`views`] |
//! | run jobs | [`Worker`], [`Context`] |
//! | place jobs without the `slotwise` binary | [`Scheduler`] |
//! | start workers on demand | [`provision`] |
//! | test producers and handlers | [`testing`] |
//!
//! It runs on Tokio and takes the pools and transactions of sqlx 0.9. It supports PostgreSQL 14 to 18.
//!
//! # Features
//!
//! An application needs none of them, so depend on slotwise with `default-features = false`.
//!
//! | Feature | Adds |
//! |---|---|
//! | `web` | `Dashboard` and `Metrics` |
//! | `local-postgres` | `LocalPostgres`, a private server for tests and examples |
//! | `tracing-layer` | `JobLogLayer`, which sends a handler's `tracing` events to its job's log |
//! | `opentelemetry` | a span for each enqueue and each attempt, in one trace |
//! | `detect-gpus` | `DetectedGpus`, the NVIDIA GPUs of a worker's machine |
//! | `cli` (default) | the `slotwise` binary, with `web`, `local-postgres` and `detect-gpus` |
//! | `kubernetes` | the binary's `provision --backend kubernetes` |

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod client;
mod error;
#[cfg(all(test, feature = "cli"))]
mod fuzz;
mod ids;
mod job;
#[cfg(feature = "local-postgres")]
mod local_postgres;
mod numbers;
mod own_thread;
mod placement;
pub mod provision;
mod scheduler;
mod spans;
mod store;
pub mod testing;
#[cfg(feature = "web")]
mod text;
#[cfg(feature = "web")]
mod web;
mod worker;

pub use client::{
    Access, Client, Enqueued, Executor, Fairness, JobChanges, JobFilter, LogFilter, NewDaemon, NewSchedule,
    PoolSettings, QueueSettings, Restart, Strategy, enqueue, enqueue_many, views,
};
pub use error::{Error, Result};
pub use ids::{AssignmentId, JobId, WorkerId};
pub use job::{Job, JobState, LabelValue, NewJob, OnConflict, Quantity, RunIf, Sticky, UniqueUntil};
#[cfg(feature = "local-postgres")]
pub use local_postgres::{LocalPostgres, LocalPostgresBuilder};
pub use scheduler::Scheduler;
pub use store::{
    connect::connect,
    migrate::{migrate, migration_script, migration_second_part},
    worker::assignments::Peer,
};
pub use tokio_util::sync::CancellationToken;
#[cfg(feature = "web")]
pub use web::{Dashboard, Metrics};
#[cfg(feature = "tracing-layer")]
pub use worker::JobLogLayer;
pub use worker::{Context, StopReason, Worker, WorkerBuilder};
#[cfg(feature = "detect-gpus")]
pub use worker::{DetectedGpus, GpuError};

/// Makes the manual's Rust blocks doctests. The marks on its other blocks are for `tests/manual`.
#[cfg(doctest)]
#[allow(rustdoc::invalid_codeblock_attributes)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/reference/batches.md")]
    struct Batches;
    #[doc = include_str!("../docs/reference/rust-client.md")]
    struct Client;
    #[doc = include_str!("../docs/reference/inside-a-job.md")]
    struct InsideAJob;
    #[doc = include_str!("../docs/reference/provisioning.md")]
    struct Provisioning;
    #[doc = include_str!("../docs/reference/services.md")]
    struct Services;
    #[doc = include_str!("../docs/reference/rust-workers.md")]
    struct Workers;
}

#[cfg(feature = "benchmarks")]
#[doc(hidden)]
pub mod benchmarks {
    pub use crate::placement::{
        ClassSpec, MAX_PLACEMENTS, Micros, Plan, PoolState, Quantity, QueueItem, SECOND, WorkerSpec,
    };
}
