//! For the tests of an application that uses slotwise.
//!
//! - [`Attempt`] runs a handler without a database, and shows its log, progress and checkpoints.
//! - [`enqueued`] and [`assert_enqueued`] show what the code under test has enqueued.
//! - [`work_until_empty`] runs a queue's jobs through a real scheduler and worker.

mod attempt;
mod enqueued;
mod recorded;
mod work;

pub use self::{
    attempt::Attempt,
    enqueued::{assert_enqueued, enqueued},
    recorded::{Outcome, Recorded},
    work::work_until_empty,
};
