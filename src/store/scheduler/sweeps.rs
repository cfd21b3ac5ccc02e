//! The database's side of sweeps.

use std::time::{Duration, TryFromFloatSecsError};

use sqlx::FromRow;

use crate::{
    Result,
    ids::{JobId, ReplicaId},
    placement::Micros,
    store::{link::Link, migrate::REVISION},
};

/// Declares each sweep once, with its name in SQL.
macro_rules! sweeps {
    ($($sweep:ident = $name:literal,)+) => {
        /// All but `Evictions`, which the replica has a part in, are `_sweep_<name>` in SQL.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Sweep {
            $($sweep,)+
        }

        impl Sweep {
            /// In the order in which they take their turns.
            pub(crate) const ALL: &[Self] = &[$(Self::$sweep,)+];

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$sweep => $name,)+
                }
            }
        }
    };
}

sweeps! {
    Evictions = "evictions",
    Lost = "lost",
    Cancellations = "cancellations",
    Expiry = "expiry",
    Timeouts = "timeouts",
    Gangs = "gangs",
    Daemons = "daemons",
    Schedules = "schedules",
    Due = "due",
    Batches = "batches",
    MovedQueues = "moved_queues",
    Usage = "usage",
    Retention = "retention",
    Feed = "feed",
    ServedStops = "served_stops",
    OldBackpressure = "old_backpressure",
    OldReplicas = "old_replicas",
    OldDaemonRuns = "old_daemon_runs",
    OldGrants = "old_grants",
    OldMinutes = "old_minutes",
    OldFailures = "old_failures",
    OldUsage = "old_usage",
    OldLives = "old_lives",
    OldBindings = "old_bindings",
}

impl TryFrom<String> for Sweep {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let named = Self::ALL.iter().find(|sweep| sweep.name() == name);
        named.copied().ok_or_else(|| format!("no sweep has the name {name:?}"))
    }
}

/// Where a sweep goes on after a pass that spent its budget. Only that sweep can read it. The default is the start.
#[derive(Default, sqlx::Type)]
#[sqlx(transparent)]
pub(crate) struct Position(String);

#[derive(FromRow)]
pub(crate) struct Pass {
    pub(crate) changed: bool,
    #[sqlx(try_from = "i64")]
    pub(crate) unchanged_rows: u32,
    /// `None` once the sweep has seen all its rows.
    pub(crate) resume_at: Option<Position>,
}

/// One pass of a sweep that is all SQL. `None` if another replica is running it.
pub(crate) async fn run(link: &mut Link, sweep: Sweep, after: Option<&Position>, divisor: i32) -> Result<Option<Pass>> {
    let query = query!("scheduler/run_sweep").bind(REVISION).bind(sweep.name()).bind(after).bind(divisor);
    Ok(link.fetch(query).await?.pop())
}

/// A length of time that SQL gives in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Span(pub(crate) Duration);

impl TryFrom<f64> for Span {
    type Error = TryFromFloatSecsError;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        Duration::try_from_secs_f64(seconds).map(Self)
    }
}

#[derive(FromRow)]
pub(crate) struct Forecast {
    #[sqlx(try_from = "String")]
    pub(crate) sweep: Sweep,
    #[sqlx(rename = "seconds", try_from = "f64")]
    pub(crate) has_work_in: Span,
}

/// The sweeps that time gives work within `horizon`.
pub(crate) async fn forecast(link: &mut Link, horizon: Duration) -> Result<Vec<Forecast>> {
    link.fetch(query!("scheduler/forecast").bind(horizon.as_secs_f64())).await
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

pub(crate) async fn settle_dependencies(link: &mut Link, parents: &[JobId], divisor: i32) -> Result<Settled> {
    link.fetch_one(query!("scheduler/settle_dependencies").bind(parents).bind(divisor)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_forecast_is_an_error() {
        assert_eq!(Sweep::try_from("due".to_owned()), Ok(Sweep::Due));
        assert!(Sweep::try_from("dew".to_owned()).unwrap_err().contains("dew"));
        assert!([-1.0, f64::NAN, f64::INFINITY].into_iter().all(|seconds| Span::try_from(seconds).is_err()));
    }
}
