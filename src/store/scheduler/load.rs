//! Loads settings, workers and what they hold, in the planner's form.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use sqlx::{FromRow, types::Json};

use crate::{
    Result,
    ids::{AssignmentId, JobId, WorkerId},
    placement::{
        Condition, Devices, Holding, Memory, Micros, Note, PastGrant, PoolSettings, Resources, Selector, WorkerSpec,
    },
    store::link::Link,
};

/// By pool.
pub(crate) async fn settings(link: &mut Link) -> Result<HashMap<String, PoolSettings>> {
    let (Json(settings),) = link.fetch_one(query!("scheduler/load_settings")).await?;
    Ok(settings)
}

/// Each with its pool. Without `ids`, all that are live or still hold something.
pub(crate) async fn workers(link: &mut Link, ids: Option<&[WorkerId]>) -> Result<Vec<(String, WorkerSpec)>> {
    let rows = link.fetch(query!("scheduler/load_workers").bind(ids)).await?;
    Ok(rows.into_iter().map(|(pool, Json(worker))| (pool, worker)).collect())
}

/// The part of a worker's state that time alone can change, and so no event announces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Impairment {
    condition: Condition,
    overloaded: bool,
}

impl Impairment {
    pub(crate) fn of(worker: &WorkerSpec) -> Option<Self> {
        let impaired = match worker.condition {
            Condition::Unhealthy | Condition::Paused => true,
            Condition::Draining | Condition::Ready => worker.overloaded,
            Condition::Offline => false,
        };
        impaired.then_some(Self { condition: worker.condition, overloaded: worker.overloaded })
    }
}

pub(crate) async fn impairments(link: &mut Link) -> Result<HashMap<WorkerId, Impairment>> {
    let rows = link.fetch(query!("scheduler/impaired_workers")).await?;
    Ok(rows.into_iter().map(|(id, Json(condition), overloaded)| (id, Impairment { condition, overloaded })).collect())
}

#[derive(FromRow)]
struct HoldingRow {
    pool: String,
    assignment: AssignmentId,
    worker: WorkerId,
    job: JobId,
    queue: String,
    tenant: Option<String>,
    priority: i32,
    started_at: Micros,
    concurrency_key: Option<String>,
    #[sqlx(try_from = "i32")]
    slots: u32,
    resources: Option<Json<Resources>>,
    devices: Option<Json<Devices>>,
    unit_memory: Option<Json<Resources>>,
    daemon: Option<String>,
    preemptible: Option<bool>,
    stopping: bool,
    kind: String,
    requires: Option<Json<Selector>>,
}

/// The open assignments of each worker from a number on, each with its pool.
pub(crate) async fn holdings(
    link: &mut Link,
    from: HashMap<WorkerId, AssignmentId>,
) -> Result<impl Iterator<Item = (String, Holding)> + use<>> {
    let (workers, numbers): (Vec<_>, Vec<_>) = from.into_iter().unzip();
    let rows = link.fetch(query!("scheduler/load_running").bind(workers).bind(numbers)).await?;
    Ok(rows.into_iter().map(|row: HoldingRow| {
        let holding = Holding {
            assignment: row.assignment,
            worker: row.worker,
            job: row.job,
            queue: row.queue,
            kind: row.kind,
            requires: row.requires.unwrap_or_default().0,
            tenant: row.tenant,
            priority: row.priority,
            started_at: row.started_at,
            concurrency_key: row.concurrency_key,
            slots: row.slots,
            resources: row.resources.unwrap_or_default().0,
            devices: row.devices.unwrap_or_default().0,
            unit_memory: row.unit_memory.unwrap_or_default().0,
            daemon: row.daemon,
            preemptible: row.preemptible,
            stopping: row.stopping,
        };
        (row.pool, holding)
    }))
}

#[derive(FromRow)]
pub(crate) struct Homes {
    pub(crate) pool: String,
    pub(crate) sticky_key: String,
    pub(crate) workers: Vec<String>,
}

/// The homes of these pairs of pool and sticky key.
pub(crate) async fn homes(link: &mut Link, keys: Vec<(String, String)>) -> Result<Vec<Homes>> {
    let (pools, sticky_keys): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
    link.fetch(query!("scheduler/load_bindings").bind(pools).bind(sticky_keys)).await
}

#[derive(Deserialize)]
struct MemoryRow {
    notes: Vec<Box<RawValue>>,
    grants: Vec<PastGrant>,
}

/// Notes only order what may start anyway, so a malformed one is reported and stops no round.
pub(crate) async fn memory(link: &mut Link, pool: &str) -> Result<Memory> {
    let (Json(MemoryRow { notes, grants }),) = link.fetch_one(query!("scheduler/load_memory").bind(pool)).await?;
    let mut memory = Memory { notes: Vec::with_capacity(notes.len()), grants };
    for note in notes {
        match serde_json::from_str::<Note>(note.get()) {
            Ok(note) => memory.notes.push(note),
            Err(cause) => {
                tracing::error!(pool, %note, %cause, "slotwise.planner_note has a malformed row; see `slotwise health`");
                let mark = query!("scheduler/mark_malformed_note").bind(pool).bind(note.get()).bind(cause.to_string());
                link.execute(mark).await?;
            }
        }
    }
    Ok(memory)
}

#[derive(FromRow)]
pub(crate) struct Failures {
    pub(crate) queue: String,
    pub(crate) kind: String,
    pub(crate) outcome: String,
    #[sqlx(try_from = "i32")]
    pub(crate) attempts: u64,
}

/// What the attempts were of, for events of failed attempts that begin with these assignments.
pub(crate) async fn failures(link: &mut Link, first_assignments: &[AssignmentId]) -> Result<Vec<Failures>> {
    link.fetch(query!("scheduler/load_failures").bind(first_assignments)).await
}
