//! `slotwise explain`, and the tables of `demand` and `health`.

use anyhow::Result;
use clap::Args;

use crate::{
    Client, JobId,
    cli::output::{
        Column, Output, Tabular, fields,
        text::{count, duration, joined, optional, pairs},
    },
    views::{Demand, Problem, Reason},
};

/// Say why a job waits, and what would start it
#[derive(Args)]
#[command(after_help = "Example:\n  slotwise explain 42")]
pub(in crate::cli) struct Explain {
    /// The job
    id: JobId,
    #[command(flatten)]
    output: Output,
}

impl Explain {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        self.output.show(&client.explain(self.id).await?, |explanation| {
            fields([
                ("reason", explanation.reason.to_string()),
                ("detail", explanation.detail.clone()),
                ("remedy", optional(remedy(&explanation.reason))),
            ])
        })
    }
}

fn remedy(reason: &Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::DependsOn => "`slotwise job` lists the jobs that it depends on; explain those",
        Reason::Paused => "resume the queue with `slotwise resume-queue`",
        Reason::NoWorker => "start a worker for this kind; `slotwise workers` lists those there are",
        Reason::Labels => "start a worker with these labels, or relabel one with `slotwise set-labels`",
        Reason::TooLarge => "start larger workers, or cancel the job and ask for less",
        Reason::ConcurrencyLimit => "wait for the jobs ahead; `slotwise configure-queue` changes a queue's limit",
        Reason::RateLimit => "wait, or raise the limit with `slotwise configure-queue`",
        Reason::Sticky => "wait for its home, bring that worker back, or free the key with `slotwise unbind`",
        Reason::Reserved | Reason::Busy => "wait for running jobs to end, or start more workers",
        Reason::Failed | Reason::Cancelled | Reason::Expired => "queue it again with `slotwise retry`",
        _ => return None,
    })
}

impl Tabular for Demand {
    const NONE: &str = "No job waits for a worker.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("QUEUE", |demand| demand.queue.clone()),
            Column::word("KIND", |demand| demand.kind.clone()),
            Column::number("WAITING", |demand| demand.waiting.to_string()),
            Column::number("OLDEST", |demand| duration(demand.oldest_wait)),
            Column::number("JOB", |demand| demand.example_job.to_string()),
            Column::prose("NEEDS", needs),
            Column::prose("REASON", |demand| format!("{}: {}", demand.reason, demand.detail)),
        ]
    }
}

fn needs(demand: &Demand) -> String {
    let needs = [
        demand.gang.map(|members| format!("gang of {members}")),
        (demand.slots != 1).then(|| count(demand.slots.into(), "slot")),
        demand.resources.as_ref().map(pairs),
        demand.requires.clone(),
    ];
    joined(needs.into_iter().flatten().filter(|need| !need.is_empty()))
}

impl Tabular for Problem {
    const NONE: &str = "No problems.";

    fn columns() -> Vec<Column<Self>> {
        vec![Column::word("PROBLEM", |row| row.problem.clone()), Column::prose("DETAIL", |row| row.detail.clone())]
    }
}
