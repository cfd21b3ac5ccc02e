//! An assignment's way through a worker.
//!
//! It waits in `held` until a `runner` has a slot for it and calls its `handler`. The `outcome` then waits in the `outbox`
//! to be reported. An attempt that must end early is given a `stop_reason`, and later an `abort`.

pub(crate) mod abort;
pub(crate) mod handler;
pub(super) mod held;
pub(super) mod outbox;
pub(crate) mod outcome;
pub(super) mod runner;
pub(super) mod stop_reason;
