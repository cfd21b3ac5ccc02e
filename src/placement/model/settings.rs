//! What operators configure.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Micros, SECOND, Shape};

/// The settings of a pool, of its queues and of their daemons.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct PoolSettings {
    pub reserve_after: Micros,
    pub queues: BTreeMap<String, QueueSettings>,
    pub daemons: Vec<Daemon>,
}

impl PoolSettings {
    /// The settings of a queue, which needs no declaring.
    pub fn queue(&self, name: &str) -> QueueSettings {
        self.queues.get(name).copied().unwrap_or_default()
    }
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self { reserve_after: 30 * SECOND, queues: BTreeMap::new(), daemons: Vec::new() }
    }
}

/// The settings of a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct QueueSettings {
    pub strategy: Strategy,
    pub weight: u32,
    pub paused: bool,
    pub concurrency_limit: Option<u32>,
    pub rate_limit: Option<u32>,
    pub rate_period: Micros,
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            strategy: Strategy::default(),
            weight: 1,
            paused: false,
            concurrency_limit: None,
            rate_limit: None,
            rate_period: SECOND,
        }
    }
}

/// How a queue chooses among workers with the same score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    #[default]
    MostFreeSlots,
    Pack,
    LeastLoaded,
    MostAvailable,
    RoundRobin,
    LeastRecentlyUsed,
    MostRecentlyUsed,
    Random,
}

/// A job that is kept running on every matching worker.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Daemon {
    pub name: String,
    /// Changes with the definition, and is never used again.
    pub revision: i64,
    pub shape: Shape,
    pub restart: Restart,
}

/// After which ends a daemon runs again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restart {
    Always,
    OnFailure,
    Never,
}
