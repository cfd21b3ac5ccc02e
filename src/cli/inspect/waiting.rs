//! `slotwise explain`, and the tables of `demand` and `health`.

use anyhow::Result;
use clap::Args;

use crate::{
    Client, JobId,
    cli::output::{Column, Output, Tabular, fields},
    text::{duration, needs, optional},
    views::{Demand, Problem},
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
                ("remedy", optional(explanation.remedy.as_ref())),
            ])
        })
    }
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

impl Tabular for Problem {
    const NONE: &str = "No problems.";

    fn columns() -> Vec<Column<Self>> {
        vec![Column::word("PROBLEM", |row| row.problem.to_string()), Column::prose("DETAIL", |row| row.detail.clone())]
    }
}
