//! What the demo prints, all of it read from the views.

use std::{
    collections::BTreeMap,
    fmt::Display,
    io::{Write, stdout},
};

use anyhow::Result;

use crate::{
    Client, JobId, JobState,
    cli::output::{Column, Tabular, table},
    text::{amounts, joined, pairs},
    views,
};

struct WorkerRow(views::Worker);

impl Tabular for WorkerRow {
    const NONE: &str = "No workers.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("WORKER", |Self(worker)| worker.name.clone()),
            Column::number("SLOTS", |Self(worker)| worker.slots.to_string()),
            Column::word("LABELS", |Self(worker)| pairs(&worker.labels)),
            Column::word("RESOURCES", |Self(worker)| amounts(&worker.resources)),
            Column::prose("HANDLES", |Self(worker)| joined(&worker.kinds)),
        ]
    }
}

pub(super) async fn fleet(client: &Client) -> Result<()> {
    let members: Vec<_> = client.workers().await?.into_iter().map(WorkerRow).collect();
    Ok(writeln!(stdout(), "\n{}", table(&members))?)
}

/// Jobs that asked for the same, and their attempts.
struct Placement {
    jobs: Vec<views::Job>,
    attempts: Vec<views::Attempt>,
}

impl Tabular for Placement {
    const NONE: &str = "No jobs.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("JOBS", Self::ids),
            Column::word("KIND", |placement| placement.jobs[0].kind.clone()),
            Column::word("WENT TO [GPUS]", Self::workers),
            Column::prose("WHY", Self::why),
        ]
    }
}

impl Placement {
    fn ids(&self) -> String {
        match self.jobs.as_slice() {
            [first, .., last] => format!("{}-{}", first.id, last.id),
            only => joined(only.iter().map(|job| job.id)),
        }
    }

    fn workers(&self) -> String {
        tally(self.attempts.iter().map(|attempt| match attempt.devices.get("gpu") {
            Some(gpus) => format!("{} [{}]", attempt.worker, gpus.join(",")),
            None => attempt.worker.clone(),
        }))
    }

    fn why(&self) -> String {
        let mut reasons = wishes(&self.jobs[0]);
        let failure = |attempt: &views::Attempt| Some(format!("retried after \"{}\"", attempt.error.as_ref()?));
        reasons.extend(self.attempts.iter().filter_map(failure));
        if reasons.is_empty() { "unconstrained: wherever most slots were free".to_owned() } else { reasons.join("; ") }
    }
}

/// What the job asked of placement.
fn wishes(job: &views::Job) -> Vec<String> {
    let weighted = |(selector, weight): (&String, &i32)| format!("{selector} ({weight:+})");
    let wishes = [
        job.daemon.as_ref().map(|_| "a daemon, one a worker".to_owned()),
        job.gang.map(|members| format!("a gang of {members}")),
        job.requires.as_ref().map(|selector| format!("requires {selector}")),
        job.prefers.as_ref().map(|prefers| format!("prefers {}", joined(prefers.iter().rev().map(weighted)))),
        job.resources.as_ref().filter(|held| !held.is_empty()).map(|held| format!("needs {}", pairs(held))),
        job.sticky_key.as_ref().map(|key| format!("sticky key {key} keeps them together")),
        job.depends_on.as_ref().map(|parents| format!("waited for jobs {}", joined(parents))),
    ];
    wishes.into_iter().flatten().collect()
}

pub(super) async fn placements(client: &Client, mut jobs: Vec<views::Job>) -> Result<()> {
    jobs.retain(|job| job.attempt > 0);
    jobs.sort_by_key(|job| job.id);
    let mut placements = Vec::new();
    for alike in jobs.chunk_by(|one, next| one.kind == next.kind && wishes(one) == wishes(next)) {
        let mut attempts = Vec::new();
        for job in alike {
            attempts.extend(client.attempts(job.id).await?);
        }
        placements.push(Placement { jobs: alike.to_vec(), attempts });
    }

    let completed = jobs.iter().filter(|job| job.state == JobState::Completed).count();
    let daemons = jobs.iter().filter(|job| job.daemon.is_some() && job.state == JobState::Running).count();
    let replicas = client.schedulers().await?.len();
    writeln!(
        stdout(),
        "\n{replicas} replicas placed {} jobs: {completed} completed, and {daemons} run on as daemons.",
        jobs.len()
    )?;
    Ok(writeln!(stdout(), "\n{}", table(&placements))?)
}

pub(super) async fn explanation(client: &Client, id: JobId) -> Result<()> {
    let (job, views::Explanation { reason, detail, .. }) = (client.job(id).await?, client.explain(id).await?);
    writeln!(stdout(), "\nJob {id} ({}) is still {}. `slotwise explain {id}` says why:", job.kind, job.state)?;
    Ok(writeln!(stdout(), "  {reason}: {detail}")?)
}

/// Such as `ci-1, web-1 ×3`.
pub(super) fn tally(items: impl IntoIterator<Item: Display>) -> String {
    let mut counts = BTreeMap::<String, u32>::new();
    for item in items {
        *counts.entry(item.to_string()).or_default() += 1;
    }
    joined(counts.into_iter().map(|(item, count)| if count == 1 { item } else { format!("{item} ×{count}") }))
}
