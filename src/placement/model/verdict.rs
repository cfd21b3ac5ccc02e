//! Why a class waits.

use serde::Serialize;
use serde_json::Value;

use crate::placement::Name;

/// The first reason that keeps a class from being placed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub reason: Reason,
    /// A sentence with the failing term, or with what is lacking.
    pub detail: String,
    /// An object of what is lacking, in whole units. It is empty where no amount would help.
    pub shortfall: Value,
    /// For a family whose amounts vary, those that were judged.
    pub amounts: Option<Value>,
    #[serde(flatten)]
    pub obstacle: Option<Obstacle>,
}

impl Verdict {
    #[must_use]
    pub fn because_of(self, obstacle: Option<Obstacle>) -> Self {
        Self { obstacle, ..self }
    }
}

/// What a reason leaves open, and its remedy depends on. `sql/explain/remedies.sql` words the remedies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "obstacle", content = "worker", rename_all = "snake_case")]
pub enum Obstacle {
    /// The limit is the job's own, and not its queue's.
    ConcurrencyKey,
    MaxResources,
    TenantMaxResources,
    /// The queue's jobs that are not preemptible would pass its guarantee.
    Guarantee,
    /// The job alone is larger than the quota, so that no job's end would help.
    AboveMaxResources,
    AboveTenantMaxResources,
    AboveGuarantee,
    /// The job could run if this worker, among others, took work.
    NotReady(Name),
    /// The job could run but for the daemons on this worker, among others.
    Daemons(Name),
    HomeFull(Name),
    HomeOffline(Name),
    /// The home does not match the job, or is too small for it.
    HomeUnfit(Name),
}

/// The reasons, in the order in which they are tried. A quota that the job alone passes comes right after `Paused`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Paused,
    NoWorker,
    Labels,
    TooLarge,
    ConcurrencyLimit,
    RateLimit,
    Quota,
    /// Room is held for the job, and others have been told to leave it.
    Preempting,
    Sticky,
    Reserved,
    Busy,
    /// Only for the unread jobs of a family, while others are starting.
    Pending,
}
