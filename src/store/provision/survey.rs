//! A fleet and its pool's waiting jobs, at one instant. Times are in seconds.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::placement::{Load, Shape};

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Survey {
    /// The most urgent first.
    pub demand: Vec<Demand>,
    /// The oldest first.
    pub enrolled: Vec<Enrolled>,
    /// The daemons that always run.
    pub daemons: Vec<Shape>,
    /// The workers outside the fleet that take work.
    pub others: Vec<Load>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Demand {
    pub shape: Shape,
    /// The room that these jobs could use is kept for another job.
    pub reserved: bool,
    pub classes: Vec<Class>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Class {
    pub jobs: u64,
    /// How many more jobs each limit lets start. Classes that name the same limit share it.
    pub limits: BTreeMap<String, u64>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Enrolled {
    pub name: String,
    pub enrolled_ago: f64,
    pub drained: bool,
    /// The latest, if the worker has registered.
    pub life: Option<Life>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Life {
    pub registered_ago: f64,
    pub ended_ago: Option<f64>,
    pub takes_work: bool,
    /// Leaves out daemons.
    pub load: Load,
    pub runs_daemon: bool,
    pub last_assignment: Option<i64>,
    pub last_daemon_job: Option<i64>,
}

impl Life {
    pub(crate) fn holds_job(&self) -> bool {
        self.load.held_slots > 0
    }
}
