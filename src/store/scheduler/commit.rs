//! Commits a plan, as one statement over parallel arrays.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};
use sqlx::types::Json;

use super::feed::Position;
use crate::{
    Result,
    ids::{AssignmentId, ClassId, JobId, ReplicaId, WorkerId},
    placement::{Devices, Micros, Placement, Plan, SECOND},
    store::link::Link,
};

pub(crate) enum Commit {
    /// Exactly the plan's placements were made, numbered in order from `first`.
    AsPlanned { first: AssignmentId, at: Micros, transaction: String },
    /// Something was committed, and the feed will say what. Queue items that had gone or were locked are left out.
    SeeFeed,
    /// Nothing was committed: the feed has news, or another transaction is committing some.
    Stale,
    /// Nothing was committed: time has changed the condition of a worker in the plan.
    WorkerImpaired,
}

pub(crate) async fn commit(
    link: &mut Link,
    pool: &str,
    replica: ReplicaId,
    position: &Position,
    plan: &Plan,
) -> Result<Commit> {
    let columns = Columns::of(plan, position.now);
    let gangs = gangs(plan);
    let jobs_only = gangs.is_empty() && plan.daemon_starts.is_empty() && plan.daemon_stops.is_empty();
    let remembers = !plan.bindings.is_empty() || !plan.notes.is_empty() || !plan.grants.is_empty();
    let extras = (!jobs_only || remembers).then(|| {
        json!({
            "gangs": gangs,
            "daemon_starts": plan.daemon_starts,
            "daemon_stops": plan.daemon_stops,
            "bindings": plan.bindings,
            "notes": plan.notes,
            "grants": plan.grants,
        })
    });

    let query = query!("scheduler/commit_plan")
        .bind(pool)
        .bind(replica)
        .bind(&position.snapshot)
        .bind(position.generation)
        .bind(Vec::from_iter(columns.workers))
        .bind(Json(Vec::from_iter(columns.classes.into_values())))
        .bind(columns.job_ids)
        .bind(columns.job_classes)
        .bind(columns.job_workers)
        .bind(columns.job_devices)
        .bind(extras);
    let (status, first, at, transaction): (String, _, _, _) = link.fetch_one(query).await?;
    Ok(match (status.as_str(), first, at, transaction) {
        ("committed", Some(first), Some(at), Some(transaction)) if jobs_only => {
            Commit::AsPlanned { first, at, transaction }
        }
        ("committed", ..) => Commit::SeeFeed,
        ("impaired", ..) => Commit::WorkerImpaired,
        _ => Commit::Stale,
    })
}

/// The `job_` columns have an entry for each job that is no gang, and name its class and worker by position, from 1.
#[derive(Default)]
struct Columns<'a> {
    workers: IndexSet<WorkerId, foldhash::fast::RandomState>,
    classes: IndexMap<ClassId, ClassSummary<'a>, foldhash::fast::RandomState>,
    job_ids: Vec<JobId>,
    job_classes: Vec<i32>,
    job_workers: Vec<i32>,
    job_devices: Vec<Option<Json<&'a Devices>>>,
}

#[derive(Serialize)]
struct ClassSummary<'a> {
    class: ClassId,
    first_job: JobId,
    queue: &'a str,
    jobs: u32,
    total_wait: f64,
    max_wait: f64,
}

impl<'a> Columns<'a> {
    fn of(plan: &'a Plan, now: Micros) -> Self {
        let mut columns = Self::default();
        for placement in &plan.placements {
            let (worker, _) = columns.workers.insert_full(placement.worker);
            let class = columns.count(placement, now);
            if placement.member.is_none() {
                columns.job_ids.push(placement.job);
                columns.job_classes.push(class as i32 + 1);
                columns.job_workers.push(worker as i32 + 1);
                columns.job_devices.push((!placement.devices.is_empty()).then_some(Json(&placement.devices)));
            }
        }
        columns.workers.extend(plan.daemon_starts.iter().map(|start| start.worker));
        columns
    }

    /// Adds the placement to the summary of its class, and returns that one's index.
    fn count(&mut self, placement: &'a Placement, now: Micros) -> usize {
        let Placement { class, job, queue, ready_at, member, .. } = placement;
        let entry = self.classes.entry(*class);
        let index = entry.index();
        let summary = entry.or_insert(ClassSummary {
            class: *class,
            first_job: *job,
            queue,
            jobs: 0,
            total_wait: 0.0,
            max_wait: 0.0,
        });
        if member.unwrap_or(0) == 0 {
            let wait = (now - ready_at).max(0) as f64 / SECOND as f64;
            summary.first_job = summary.first_job.min(*job);
            summary.jobs += 1;
            summary.total_wait += wait;
            summary.max_wait = summary.max_wait.max(wait);
        }
        index
    }
}

fn gangs(plan: &Plan) -> Vec<Value> {
    let member = |placement: &Placement| json!({ "worker": placement.worker, "devices": placement.devices });
    plan.placements
        .chunk_by(|one, next| one.job == next.job)
        .filter(|members| members[0].member.is_some())
        .map(|members| json!({ "job": members[0].job, "members": Vec::from_iter(members.iter().map(member)) }))
        .collect()
}
