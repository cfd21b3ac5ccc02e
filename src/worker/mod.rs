//! Runs handlers for the assignments that the scheduler makes.
//!
//! Handlers run on the caller's runtime. Everything that talks to the database (heartbeat, receiver and reporter) runs
//! on a thread of the worker's own, where no handler can hold it up. The two sides meet in `HeldAssignments`.

mod backoff;
mod builder;
#[cfg(feature = "cli")]
pub(crate) mod command;
pub(crate) mod context;
pub(crate) mod handler;
mod heartbeat;
mod held;
mod life;
mod life_cycle;
mod links;
mod notifications;
mod outbox;
pub(crate) mod outcome;
mod receiver;
mod reporter;
mod runner;
pub(crate) mod settings;
mod supervisor;

pub use self::{
    builder::{Worker, WorkerBuilder},
    context::Context,
};
