//! The database's side of sweeps.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::FromRow;

use crate::{
    Result,
    ids::{JobId, ReplicaId},
    placement::Micros,
    store::link::Link,
};

/// Runs the sweep of that name in `sql/sweeps`. Returns how much it changed, or `None` if another replica is at it.
pub(crate) async fn run(link: &mut Link, name: &str) -> Result<Option<i64>> {
    link.fetch_one(query!("scheduler/sweep").bind(name)).await.map(|(changed,)| changed)
}

/// The sweeps that time gives work within `horizon`, each with how soon.
pub(crate) async fn forecast(link: &mut Link, horizon: Duration) -> Result<Vec<(String, Duration)>> {
    let rows = link.fetch(query!("scheduler/forecast").bind(horizon.as_secs_f64())).await?;
    Ok(rows.into_iter().map(|(sweep, seconds)| (sweep, Duration::from_secs_f64(seconds))).collect())
}

pub(crate) async fn evict_workers(link: &mut Link, replica: ReplicaId, as_of: Micros, cut_off: bool) -> Result<i64> {
    let query = query!("scheduler/evict_workers").bind(replica).bind(as_of).bind(cut_off);
    link.fetch_one(query).await.map(|(evicted,)| evicted)
}

/// All finished jobs whose dependants do not know it yet.
pub(crate) async fn unsettled_parents(link: &mut Link) -> Result<Vec<JobId>> {
    link.fetch_one(query!("scheduler/unsettled_parents")).await.map(|(parents,)| parents)
}

#[derive(FromRow)]
pub(crate) struct Settled {
    pub(crate) changed: bool,
    pub(crate) left_over: Vec<JobId>,
}

pub(crate) async fn settle_dependencies(link: &mut Link, parents: &[JobId]) -> Result<Settled> {
    link.fetch_one(query!("scheduler/settle_dependencies").bind(parents)).await
}

#[derive(FromRow)]
pub(crate) struct DueSchedule {
    pub(crate) name: String,
    pub(crate) cron: String,
    pub(crate) timezone: String,
    /// No firing up to this time is owed.
    pub(crate) covered_until: DateTime<Utc>,
    pub(crate) now: DateTime<Utc>,
}

pub(crate) async fn due_schedules(link: &mut Link) -> Result<Vec<DueSchedule>> {
    link.fetch(query!("scheduler/due_schedules")).await
}

#[derive(Default)]
pub(crate) struct Advance {
    pub(crate) fire_at: Option<DateTime<Utc>>,
    pub(crate) next_at: Option<DateTime<Utc>>,
    pub(crate) error: Option<String>,
}

/// False if another replica was first, or the schedule has changed or is locked.
pub(crate) async fn advance_schedule(link: &mut Link, schedule: &DueSchedule, advance: Advance) -> Result<bool> {
    let query = query!("scheduler/advance_schedule").bind(&schedule.name).bind(schedule.covered_until);
    let query = query.bind(advance.fire_at).bind(advance.next_at).bind(advance.error);
    link.fetch_one(query).await.map(|(advanced,)| advanced)
}
