//! `slotwise batch`

mod progress;

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use futures_util::TryStreamExt;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout};

use self::progress::{Progress, tally};
use crate::{
    Client,
    cli::{
        Context,
        failure::{Exit, TIMED_OUT, is_broken_pipe},
        output::{Output, fields, print_json},
        values::duration,
    },
    store::connect::within,
    text::{controls::harmless, moment, optional, unless},
    views::Batch,
};

const EXAMPLES: &str = "\
Examples:
  slotwise batch embed-2030 --wait && ./publish.sh
  slotwise batch embed-2030 --results | jq 'select(.state == \"failed\") | .error'";

/// Even `--timeout 0s` looks once.
const TIME_FOR_FIRST_LOOK: Duration = Duration::from_secs(30);

/// Show how far a batch is, wait for it, or print its results
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct ShowBatch {
    /// The batch
    name: String,
    /// Show its progress until all of its jobs have ended, and fail unless they all completed
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long, with exit status 124; the jobs go on
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "wait")]
    timeout: Option<Duration>,
    /// Print a line of JSON for each job instead, with its job_id, state, result and error
    #[arg(long)]
    results: bool,
    #[command(flatten)]
    output: Output,
}

impl ShowBatch {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let client = context.client().await?;
        if !self.wait {
            return self.print(&client, &client.batch(&self.name).await?).await;
        }
        let batch = self.wait(&client).await?;
        // The exit status is about the batch, also if the reader has gone.
        self.print(&client, &batch).await.or_else(|error| if is_broken_pipe(&error) { Ok(()) } else { Err(error) })?;
        if !batch.has_ended() {
            return Err(Exit::saying(TIMED_OUT, format!("the time is up: {}", tally(&batch))));
        }
        ensure!(batch.has_completed(), "batch {:?} did not complete: {}", batch.name, tally(&batch));
        Ok(())
    }

    /// The batch at its end, or as it was last seen when the time was up.
    async fn wait(&self, client: &Client) -> Result<Batch> {
        let (started, limit) = (Instant::now(), self.timeout.unwrap_or(Duration::MAX));
        let (mut progress, mut latest) = (None, None);
        let watching = client.watch_batch(&self.name, |batch| {
            if !batch.has_ended() {
                progress.get_or_insert_with(|| Progress::starting_at(batch)).show(batch);
            }
            latest = Some(batch.clone());
        });
        match (timeout(limit, watching).await, latest) {
            (Ok(ended), _) => Ok(ended?),
            (Err(_), Some(latest)) => Ok(latest),
            (Err(_), None) => {
                Ok(within(TIME_FOR_FIRST_LOOK.saturating_sub(started.elapsed()), client.batch(&self.name)).await?)
            }
        }
    }

    async fn print(&self, client: &Client, batch: &Batch) -> Result<()> {
        if !self.results {
            return self.output.show(batch, describe);
        }
        let mut results = client.batch_results::<Box<RawValue>>(&batch.name);
        while let Some(job) = results.try_next().await? {
            print_json(&job)?;
        }
        Ok(())
    }
}

fn describe(batch: &Batch) -> String {
    fields([
        ("batch", harmless(&batch.name)),
        ("total", batch.total.to_string()),
        ("waiting", unless(batch.waiting, 0)),
        ("running", unless(batch.running, 0)),
        ("completed", batch.completed.to_string()),
        ("failed", unless(batch.failed, 0)),
        ("cancelled", unless(batch.cancelled, 0)),
        ("expired", unless(batch.expired, 0)),
        ("created", moment(batch.created_at)),
        ("finished", optional(batch.finished_at.map(moment))),
    ])
}
