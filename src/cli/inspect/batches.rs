//! `slotwise batches`

use anyhow::Result;
use clap::{Args, value_parser};

use crate::{
    Client,
    cli::output::{Column, Output, Tabular, note},
    text::{optional, relative, unless},
    views::Batch,
};

/// List the unfinished batches, and then the newest of the others
#[derive(Args)]
#[command(after_help = "Example:\n  slotwise batches --json | jq -r '.[] | select(.failed > 0) | .name'")]
pub(in crate::cli) struct ListBatches {
    /// The most batches to list
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    output: Output,
}

impl ListBatches {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let mut batches = client.batches(self.limit.saturating_add(1)).await?;
        let has_more = batches.len() > self.limit as usize;
        batches.truncate(self.limit as usize);
        self.output.list(&batches)?;
        if has_more {
            note("For older batches, raise --limit.");
        }
        Ok(())
    }
}

impl Tabular for Batch {
    const NONE: &str = "No batches; a job with --batch makes one.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("BATCH", |batch| batch.name.clone()),
            Column::number("TOTAL", |batch| batch.total.to_string()),
            Column::number("WAITING", |batch| unless(batch.waiting, 0)),
            Column::number("RUNNING", |batch| unless(batch.running, 0)),
            Column::number("COMPLETED", |batch| batch.completed.to_string()),
            Column::number("FAILED", |batch| unless(batch.failed, 0)),
            Column::number("CANCELLED", |batch| unless(batch.cancelled, 0)),
            Column::number("EXPIRED", |batch| unless(batch.expired, 0)),
            Column::word("CREATED", |batch| relative(batch.created_at)),
            Column::word("FINISHED", |batch| optional(batch.finished_at.map(relative))),
        ]
    }
}
