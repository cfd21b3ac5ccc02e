//! Enqueues jobs, reads the views and calls the operator functions.
//!
//! `handle` defines the [`Client`], and the files beside it add its calls, by subject. `views` has the rows that those
//! return. The rest is not public: `raw` and `watch` serve the command line, and `fleet` and `job_pages` the dashboard.

mod administer;
mod batches;
mod daemon;
mod enqueue;
mod filter;
#[cfg(feature = "web")]
pub(crate) mod fleet;
mod handle;
mod inspect;
#[cfg(feature = "web")]
pub(crate) mod job_pages;
mod logs;
#[cfg(feature = "cli")]
pub(crate) mod raw;
mod schedule;
mod settings;
pub mod views;
mod wait;
#[cfg(feature = "cli")]
pub(crate) mod watch;

#[cfg(feature = "cli")]
pub(crate) use self::inspect::UsageTotal;
pub use self::{
    administer::Access,
    daemon::{NewDaemon, Restart},
    enqueue::{Enqueued, enqueue, enqueue_many},
    filter::JobFilter,
    handle::Client,
    logs::LogFilter,
    schedule::NewSchedule,
    settings::{Fairness, JobChanges, PoolSettings, QueueSettings, Strategy},
};
pub use crate::store::client::executor::Executor;
