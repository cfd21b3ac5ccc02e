//! The rows of the SQL views, as [`Client`](crate::Client) reads them.
//!
//! Fields are named like the columns, and serialise so. A duration serialises as a number of seconds.

mod fleet;
mod health;
mod job;
mod queue;
mod recurring;
mod seconds;
mod waiting;

use std::collections::BTreeMap;

pub use self::{
    fleet::{Pool, Scheduler, StickyBinding, Worker, WorkerStatus},
    health::{Problem, ProblemKind},
    job::{Attempt, Job},
    queue::{Queue, Throughput},
    recurring::{Daemon, Schedule},
    waiting::{Demand, Explanation, Reason},
};
use crate::Quantity;
pub use crate::job::Outcome;

/// Resources by name, in whole units: `"500m"` is 0.5, and `"1Ki"` is 1024.
pub type Amounts = BTreeMap<String, f64>;

/// Resources by name, written as the job asked for them.
pub type Needs = BTreeMap<String, Quantity>;

/// The names of the units of each resource that has devices.
pub type Devices = BTreeMap<String, Vec<String>>;
