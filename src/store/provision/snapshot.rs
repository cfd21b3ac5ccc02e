//! A fleet and its pool, at one instant.

use serde::Deserialize;

use crate::{
    ids::WorkerId,
    placement::{Holding, Memory, Micros, PoolSettings, PoolSnapshot, Shape, WaitingClass, WorkerSpec},
};

#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    /// The oldest first.
    pub enrolled: Vec<Enrolled>,
    pub pool: PoolSnapshot,
}

/// One of the fleet's workers. Times are in seconds.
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
    pub id: WorkerId,
    pub registered_ago: f64,
    pub ended_ago: Option<f64>,
    pub holds_job: bool,
    pub runs_daemon: bool,
    pub last_assignment: Option<i64>,
    pub last_daemon_job: Option<i64>,
}

/// One row of a snapshot.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Enrolled(Enrolled),
    Classes { shape: Shape, classes: Vec<WaitingClass> },
    Now(Micros),
    Settings(PoolSettings),
    Memory(Memory),
    Worker(WorkerSpec),
    Holding(Holding),
}

impl FromIterator<Part> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let Self { mut enrolled, mut pool } = Self::default();
        for part in parts {
            match part {
                Part::Enrolled(worker) => enrolled.push(worker),
                Part::Classes { shape, mut classes } => {
                    classes.iter_mut().for_each(|class| class.spec.shape = shape.clone());
                    pool.classes.append(&mut classes);
                }
                Part::Now(now) => pool.now = now,
                Part::Settings(settings) => pool.settings = settings,
                Part::Memory(memory) => pool.memory = memory,
                Part::Worker(worker) => pool.workers.push(worker),
                Part::Holding(holding) => pool.holdings.push(holding),
            }
        }
        Self { enrolled, pool }
    }
}
