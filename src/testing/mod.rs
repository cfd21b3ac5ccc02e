//! For the tests of an application that uses slotwise.
//!
//! - [`Attempt`] runs a handler without a database.
//! - [`enqueued`] and [`assert_enqueued`] show what the code under test has enqueued.
//! - [`work_until_empty`] runs a queue's jobs through a real scheduler and worker.

mod attempt;
mod enqueued;
mod work;

pub use self::{
    attempt::{Attempt, Outcome},
    enqueued::{assert_enqueued, enqueued},
    work::work_until_empty,
};
