//! Stays in the fleet.

use std::time::Duration;

use sqlx::types::Json;

use super::registration::Resources;
use crate::{AssignmentId, Result, WorkerId, store::link::Link};

pub(crate) struct HeartbeatAnswer {
    pub status: LifeStatus,
    pub stop: Vec<AssignmentId>,
    pub next_in: Duration,
    /// A successor holds the name, and leaves this life its jobs.
    pub taken_over: bool,
    /// Changes with a crash, failover or restore.
    pub epoch: i64,
}

pub(crate) enum LifeStatus {
    Active,
    Draining,
    Evicted,
    Replaced,
    /// A later release's word. It is no error, so that the stops and the interval beside it still count.
    Unknown(String),
}

impl From<String> for LifeStatus {
    fn from(word: String) -> Self {
        match word.as_str() {
            "active" => Self::Active,
            "draining" => Self::Draining,
            "evicted" => Self::Evicted,
            "replaced" => Self::Replaced,
            _ => Self::Unknown(word),
        }
    }
}

pub(crate) async fn send(link: &mut Link, worker: WorkerId, usage: Option<&Resources>) -> Result<HeartbeatAnswer> {
    let query = query!("worker/heartbeat").bind(worker).bind(usage.map(Json));
    let (status, stop, seconds, taken_over, epoch): (String, _, f64, _, _) = link.fetch_one(query).await?;
    let next_in = Duration::from_secs_f64(seconds.clamp(0.01, 3600.0));
    Ok(HeartbeatAnswer { status: status.into(), stop, next_in, taken_over, epoch })
}

/// The assignments that the worker must stop, each with the word for why.
pub(crate) async fn stops(link: &mut Link, worker: WorkerId) -> Result<Vec<(AssignmentId, String)>> {
    link.fetch(query!("worker/stops").bind(worker)).await
}
