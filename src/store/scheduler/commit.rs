//! Commits a plan, as one statement over parallel arrays.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};
use sqlx::types::Json;

use super::{feed::Position, preemptions::Preemptions};
use crate::{
    Result,
    ids::{AssignmentId, ClassId, JobId, ReplicaId, WorkerId},
    placement::{Devices, Micros, Placement, Plan, SECOND, TenantTurns},
    store::{link::Link, migrate::REVISION},
};

pub(crate) enum Commit {
    /// Exactly the plan's placements were made, numbered in order from `first`.
    AsPlanned { first: AssignmentId, at: Micros, transaction: String },
    /// Something was committed, and the feed will say what. Queue items that had gone or were locked are left out.
    SeeFeed,
    /// Nothing was committed.
    Refused(Refusal),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Refusal {
    /// The feed has news.
    Stale,
    /// Time has changed the condition of a worker in the plan.
    Impaired,
    /// Another round, or a change to the pool, is committing.
    Locked,
    /// A table or a row stayed locked for too long.
    LockTimeout,
}

#[derive(sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum Status {
    Committed,
    Stale,
    Impaired,
    Locked,
}

pub(crate) async fn commit(
    link: &mut Link,
    pool: &str,
    replica: ReplicaId,
    position: &Position,
    plan: &Plan,
) -> Result<Commit> {
    let mut columns = Columns::of(plan, position.now);
    let (mut stops, mut notes) = (Vec::from_iter(&plan.stops), Vec::from_iter(&plan.notes));
    let preemptions = Preemptions::take(&mut stops, &mut notes);
    columns.workers.extend(preemptions.iter().flat_map(Preemptions::workers));
    let gangs = gangs(plan);
    let jobs_only = gangs.is_empty() && plan.daemon_starts.is_empty() && plan.stops.is_empty();
    let remembers = !plan.bindings.is_empty() || !plan.notes.is_empty() || !plan.grants.is_empty();
    let extras = (!jobs_only || remembers).then(|| {
        json!({
            "gangs": gangs,
            "daemon_starts": plan.daemon_starts,
            "stops": stops,
            "preemptions": preemptions,
            "bindings": plan.bindings,
            "tenant_turns": TenantTurns::take(&mut notes),
            "notes": notes,
            "grants": plan.grants,
        })
    });

    let query = query!("scheduler/commit_round")
        .bind(REVISION)
        .bind(pool)
        .bind(replica)
        .bind(&position.snapshot)
        .bind(position.generation)
        .bind(Vec::from_iter(columns.workers))
        .bind(Vec::from_iter(columns.classes.keys().copied()))
        .bind(Vec::from_iter(columns.classes.values().map(|span| span.first_job)))
        .bind(Vec::from_iter(columns.classes.values().map(|span| span.last_job)))
        .bind(Vec::from_iter(columns.classes.values().map(ClassSpan::is_gapless)))
        .bind(Json(Vec::from_iter(columns.starts.into_values())))
        .bind(Vec::from_iter(columns.jobs.iter().map(|job| job.id)))
        .bind(Vec::from_iter(columns.jobs.iter().map(|job| job.place)))
        .bind(Vec::from_iter(columns.jobs.iter().map(|job| job.class)))
        .bind(Vec::from_iter(columns.jobs.iter().map(|job| job.worker)))
        .bind((!columns.devices.is_empty()).then_some(Json(columns.devices)))
        .bind(extras);
    let (status, first, at, transaction): (Status, _, _, _) = match link.fetch_one(query).await {
        Err(error) if error.is_lock_timeout() => return Ok(Commit::Refused(Refusal::LockTimeout)),
        answer => answer?,
    };
    Ok(match (status, first, at, transaction) {
        (Status::Committed, Some(first), Some(at), Some(transaction)) if jobs_only => {
            Commit::AsPlanned { first, at, transaction }
        }
        (Status::Committed, ..) => Commit::SeeFeed,
        (Status::Impaired, ..) => Commit::Refused(Refusal::Impaired),
        (Status::Stale, ..) => Commit::Refused(Refusal::Stale),
        (Status::Locked, ..) => Commit::Refused(Refusal::Locked),
    })
}

#[derive(Default)]
struct Columns<'a> {
    workers: IndexSet<WorkerId, foldhash::fast::RandomState>,
    classes: IndexMap<ClassId, ClassSpan, foldhash::fast::RandomState>,
    starts: BTreeMap<&'a str, QueueStarts<'a>>,
    /// Those that are no gangs, by id.
    jobs: Vec<PlacedJob>,
    devices: BTreeMap<JobId, &'a Devices>,
}

/// Names its class and worker by position, from 1.
struct PlacedJob {
    id: JobId,
    place: i32,
    class: i32,
    worker: i32,
}

/// The jobs of one class in the plan. Gangs are not counted, since their items are taken one by one.
struct ClassSpan {
    first_job: JobId,
    last_job: JobId,
    jobs: i64,
}

impl ClassSpan {
    fn is_gapless(&self) -> bool {
        self.last_job.0 - self.first_job.0 < self.jobs
    }
}

#[derive(Serialize)]
struct QueueStarts<'a> {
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
                let (id, place) = (placement.job, columns.jobs.len() as i32);
                columns.jobs.push(PlacedJob { id, place, class: class as i32 + 1, worker: worker as i32 + 1 });
                columns.devices.extend((!placement.devices.is_empty()).then_some((id, &placement.devices)));
            }
        }
        columns.jobs.sort_unstable_by_key(|job| job.id);
        columns.workers.extend(plan.daemon_starts.iter().map(|start| start.worker));
        columns
    }

    /// Adds the placement to the sums of its queue and its class, and returns the class's index.
    fn count(&mut self, placement: &'a Placement, now: Micros) -> usize {
        let Placement { class, job, queue, ready_at, member, .. } = placement;
        if member.unwrap_or(0) == 0 {
            let none = QueueStarts { queue, jobs: 0, total_wait: 0.0, max_wait: 0.0 };
            let starts = self.starts.entry(none.queue).or_insert(none);
            let wait = (now - ready_at).max(0) as f64 / SECOND as f64;
            starts.jobs += 1;
            starts.total_wait += wait;
            starts.max_wait = starts.max_wait.max(wait);
        }
        let entry = self.classes.entry(*class);
        let index = entry.index();
        let span = entry.or_insert(ClassSpan { first_job: *job, last_job: *job, jobs: 0 });
        span.first_job = span.first_job.min(*job);
        span.last_job = span.last_job.max(*job);
        span.jobs += i64::from(member.is_none());
        index
    }
}

fn gangs(plan: &Plan) -> Vec<Value> {
    let member = |placement: &Placement| json!({ "worker": placement.worker, "devices": placement.devices });
    plan.placements
        .chunk_by(|one, next| one.job == next.job)
        .filter(|members| members[0].member.is_some())
        .map(|members| {
            let Placement { job, class, .. } = members[0];
            json!({ "job": job, "class": class, "members": Vec::from_iter(members.iter().map(member)) })
        })
        .collect()
}
