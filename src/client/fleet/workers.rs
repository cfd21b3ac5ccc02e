//! A little of every worker, and all of a few.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use crate::{
    Client, LabelValue, Result,
    placement::Term,
    store::client::calls,
    views::{Attempt, DeviceUnit, Devices, Worker, WorkerStatus},
};

/// Read as columns, since JSON for every worker of a large fleet takes long to write.
#[derive(sqlx::FromRow)]
pub(crate) struct Outline {
    pub(crate) name: String,
    pub(crate) pool: String,
    #[sqlx(json)]
    pub(crate) status: WorkerStatus,
    #[sqlx(try_from = "i32")]
    pub(crate) slots: u32,
    #[sqlx(try_from = "i32")]
    pub(crate) held_slots: u32,
    #[sqlx(try_from = "i32")]
    pub(crate) gpus: u32,
    pub(crate) has_devices: bool,
}

impl Outline {
    pub(crate) fn is_online(&self) -> bool {
        self.status != WorkerStatus::Offline
    }
}

/// Workers that declared the same, but for their labels.
#[derive(Deserialize)]
pub(crate) struct Traits {
    pub(crate) kinds: Vec<String>,
    pub(crate) devices: Devices,
    /// Slots, resources and the memory of devices, as exact decimals.
    pub(crate) amounts: BTreeMap<String, String>,
    pub(crate) labels_by_worker: BTreeMap<String, BTreeMap<String, LabelValue>>,
}

#[derive(Deserialize)]
pub(crate) struct Portrait {
    pub(crate) worker: Worker,
    /// Empty once it is offline.
    pub(crate) units: Vec<DeviceUnit>,
    pub(crate) ended_at: Option<DateTime<Utc>>,
    pub(crate) end_reason: Option<String>,
    /// The statuses offline and unhealthy hide this.
    pub(crate) drained: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum AttemptList {
    Running,
    Unsuccessful,
    Completed,
}

impl AttemptList {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Unsuccessful => "unsuccessful",
            Self::Completed => "completed",
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct AttemptPage {
    pub(crate) attempts: Vec<WorkerAttempt>,
    /// Where the next page starts.
    pub(crate) next: Option<i64>,
}

#[derive(Deserialize)]
pub(crate) struct WorkerAttempt {
    /// Without its error.
    pub(crate) attempt: Attempt,
    pub(crate) cause: Option<String>,
    pub(crate) kind: String,
    pub(crate) queue: String,
}

impl Client {
    /// By pool and name, and then those that are offline, the latest first.
    pub(crate) async fn fleet_outline(&self) -> Result<Vec<Outline>> {
        self.fetch(calls::fleet_outline()).await
    }

    pub(crate) async fn fleet_traits(&self) -> Result<Vec<Traits>> {
        self.rows(calls::fleet_traits()).await
    }

    pub(crate) async fn is_small_installation(&self) -> Result<bool> {
        self.value(calls::is_small_installation()).await
    }

    pub(crate) async fn parse_worker_search(&self, search: &str) -> Result<Vec<Term>> {
        self.rows(calls::parse_worker_search(search)).await
    }

    /// In the order of `names`.
    pub(crate) async fn worker_portraits(&self, names: &[String]) -> Result<Vec<Portrait>> {
        self.rows(calls::worker_portraits(names)).await
    }

    /// Exactly one page. The first has the `start` 0.
    pub(crate) async fn worker_attempts(
        &self,
        name: &str,
        list: AttemptList,
        start: i64,
        max_count: u16,
    ) -> Result<Vec<AttemptPage>> {
        self.rows(calls::worker_attempts(name, list.as_str(), start, max_count.into())).await
    }
}
