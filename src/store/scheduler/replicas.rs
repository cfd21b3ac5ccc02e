//! A replica's presence, and the verdicts that it records for `explain`.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use sqlx::{FromRow, types::Json};

use super::commit::Refusal;
use crate::{
    Result,
    ids::{ClassId, ReplicaId},
    placement::{DaemonStatus, Micros, Verdict},
    store::{link::Link, migrate::REVISION},
};

#[derive(FromRow)]
pub(crate) struct CheckIn {
    /// Whether this is the replica to record verdicts.
    pub(crate) stores_verdicts: bool,
    pub(crate) at: Micros,
}

/// A chore that keeps failing, as `sql/health/schedulers.sql` reads it.
#[derive(Serialize)]
pub(crate) struct FailingChore {
    pub(crate) chore: &'static str,
    pub(crate) seconds: u64,
    pub(crate) error: String,
}

/// A pool whose plans keep being refused, as `sql/health/refused_rounds.sql` reads it.
#[derive(Serialize)]
pub(crate) struct RefusedRounds {
    pub(crate) pool: String,
    pub(crate) seconds: u64,
    pub(crate) cause: Refusal,
}

pub(crate) async fn check_in(
    link: &mut Link,
    replica: ReplicaId,
    name: &str,
    failing: &[FailingChore],
    refused: &[RefusedRounds],
) -> Result<CheckIn> {
    let query =
        query!("scheduler/report_presence").bind(REVISION).bind(replica).bind(name).bind(env!("CARGO_PKG_VERSION"));
    link.fetch_one(query.bind(Json(failing)).bind(Json(refused))).await
}

pub(crate) async fn check_out(link: &mut Link, replica: ReplicaId) -> Result<()> {
    link.execute(query!("scheduler/check_out").bind(replica)).await
}

/// Writes or, for `None`, removes verdicts. Those outside `only_kept` go too. False if another replica is writing.
pub(crate) async fn record_verdicts(
    link: &mut Link,
    verdicts: &HashMap<ClassId, Option<&Verdict>>,
    only_kept: Option<Vec<ClassId>>,
    daemons: Option<&BTreeMap<String, DaemonStatus>>,
) -> Result<bool> {
    let query = query!("scheduler/store_verdicts").bind(Json(verdicts)).bind(only_kept).bind(daemons.map(Json));
    link.fetch_one(query).await.map(|(recorded,)| recorded)
}
