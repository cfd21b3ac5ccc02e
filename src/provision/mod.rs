//! Workers on demand: a [`Reconciler`] starts the workers that waiting jobs need, and stops those that are idle.
//!
//! It does both through a [`Provisioner`]. [`Embedded`] runs workers as tasks of this process. Implement the trait to
//! run them elsewhere.
//!
//! ```
//! use slotwise::{
//!     CancellationToken, Job, Worker,
//!     provision::{Embedded, Reconciler},
//! };
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Resize {
//!     image: i64,
//! }
//!
//! impl Job for Resize {
//!     const KIND: &str = "resize";
//! }
//!
//! async fn scale(pool: sqlx::PgPool, shutdown: CancellationToken) -> slotwise::Result<()> {
//!     let worker = Worker::builder("resizer").slots(4).handle(|job: Resize, _| async move { Ok(job.image) });
//!     let provisioner = Embedded::new(pool.clone(), worker.clone());
//!     Reconciler::new(pool, worker, provisioner).max_workers(8).run(shutdown).await
//! }
//! ```

pub(crate) mod backend;
mod backoff;
mod fleet;
mod idleness;
mod member;
mod names;
mod need;
mod policy;
mod provisioner;
mod reconciler;
mod run;
mod timed_backend;

pub use self::{
    backend::embedded::Embedded,
    provisioner::{Failure, Instance, Provisioner, Reach, Stop},
    reconciler::Reconciler,
};
