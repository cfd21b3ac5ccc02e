//! Joins the fleet, stays in it and leaves it.

use std::{collections::BTreeMap, time::Duration};

use serde_json::Value;
use sqlx::{PgConnection, types::Json};

use crate::{
    AssignmentId, LabelValue, Quantity, Result, WorkerId,
    store::{link::Link, statement::Statements},
};

pub(crate) type Labels = BTreeMap<String, LabelValue>;
pub(crate) type Resources = BTreeMap<String, Quantity>;
pub(crate) type Devices = BTreeMap<String, Vec<String>>;

/// The arguments of `register_worker`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Registration {
    pub name: String,
    pub kinds: Vec<String>,
    pub slots: i32,
    pub labels: Labels,
    pub resources: Resources,
    pub devices: Devices,
    pub queues: Option<Vec<String>>,
    pub pool: String,
    pub address: Option<String>,
    pub metadata: Option<Value>,
}

/// What the database makes of a worker that sent a heartbeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Live,
    Evicted,
    Replaced,
}

pub(crate) struct Answer {
    pub standing: Standing,
    pub stop: Vec<AssignmentId>,
    pub next_in: Duration,
}

pub(crate) async fn register(link: &mut Link, worker: &Registration) -> Result<WorkerId> {
    let query = query!("worker/register")
        .bind(&worker.name)
        .bind(&worker.kinds)
        .bind(worker.slots)
        .bind(Json(&worker.labels))
        .bind(Json(&worker.resources))
        .bind(Json(&worker.devices))
        .bind(&worker.queues)
        .bind(&worker.pool)
        .bind(&worker.address)
        .bind(&worker.metadata);
    link.fetch_one(query).await.map(|(id,)| id)
}

pub(crate) async fn heartbeat(link: &mut Link, worker: WorkerId, usage: Option<&Resources>) -> Result<Answer> {
    let query = query!("worker/heartbeat").bind(worker).bind(usage.map(Json));
    let (status, stop, seconds): (String, _, f64) = link.fetch_one(query).await?;
    let standing = match status.as_str() {
        "evicted" => Standing::Evicted,
        "replaced" => Standing::Replaced,
        _ => Standing::Live,
    };
    Ok(Answer { standing, stop, next_in: Duration::from_secs_f64(seconds.clamp(0.01, 3600.0)) })
}

pub(crate) async fn set_labels(
    connection: &mut PgConnection,
    statements: Statements,
    worker: WorkerId,
    labels: &Labels,
) -> Result<()> {
    statements.fetch::<()>(connection, query!("worker/set_labels").bind(worker).bind(Json(labels))).await.map(drop)
}

/// Whatever is still open is released, rather than lost.
pub(crate) async fn deregister(link: &mut Link, worker: WorkerId) -> Result<()> {
    link.execute(query!("worker/deregister").bind(worker)).await
}
