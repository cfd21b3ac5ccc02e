//! `slotwise update`

use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use clap::{Arg, Args, builder::Resettable};

use super::jobs::{Change, Selection};
use crate::{
    Client, JobChanges,
    cli::values::{duration, given, pair, time},
};

const EXAMPLES: &str = "\
Examples:
  slotwise update 42 --priority 9
  slotwise update 42 --to-queue urgent --resource gpu=2 --reset timeout,requires
  slotwise update --queue mail --state scheduled --delay 0s";

/// Change the options of waiting jobs, by id or in bulk
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("ids", allow_conditions))]
#[command(mut_arg("queue", |queue| queue.help("Only jobs in this queue; beside ids, the same as --to-queue")))]
pub(in crate::cli) struct Update {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    changes: Changes,
}

/// Beside ids, `--queue` can only mean the new queue, as it does for `enqueue`. `run` refuses the other conditions.
fn allow_conditions(ids: Arg) -> Arg {
    ids.conflicts_with(Resettable::Reset).conflicts_with_all(["all", "limit"])
}

#[derive(Args)]
#[command(next_help_heading = "What changes")]
struct Changes {
    /// Higher goes first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// Move to this queue
    #[arg(long, value_name = "QUEUE")]
    to_queue: Option<String>,
    /// Start no earlier than this time, such as 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "delay")]
    run_at: Option<DateTime<Utc>>,
    /// Start no earlier than this long from now; 0s ends the wait for a retry
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    delay: Option<Duration>,
    /// Replace the whole selector, such as 'vram>=40, !spot'; repeatable
    #[arg(long, value_name = "SELECTOR")]
    requires: Vec<String>,
    /// Replace all the resources, such as gpu=1; repeatable
    #[arg(long, value_name = "NAME=QUANTITY", value_parser = pair)]
    resource: Vec<(String, String)>,
    /// Stop an attempt this long after its assignment
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// Fail after this many failed, timed-out or lost attempts, earlier ones included
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// Put these options back to their defaults
    #[arg(long, value_name = "OPTION,...", value_delimiter = ',')]
    #[arg(value_parser = ["priority", "queue", "run-at", "requires", "resources", "timeout", "max-attempts"])]
    reset: Vec<String>,
}

impl Update {
    pub(super) async fn run(mut self, client: &Client) -> Result<()> {
        let Selection { ids, conditions, .. } = &mut self.selection;
        if !ids.is_empty() {
            self.changes.to_queue = self.changes.to_queue.or_else(|| conditions.queue.take());
            ensure!(conditions.is_empty(), "give either ids or conditions such as --state, not both");
        }
        let changes = self.changes.collect();
        ensure!(!changes.is_empty(), "nothing is to change; give a flag such as --priority or --to-queue");
        self.selection.change(client, Change::Update(changes)).await
    }
}

impl Changes {
    fn collect(self) -> JobChanges {
        let mut changes = JobChanges::new();
        given!(changes, self: priority, run_at, delay, timeout, max_attempts);
        changes = self.to_queue.into_iter().fold(changes, JobChanges::queue);
        if !self.requires.is_empty() {
            changes = changes.requires(self.requires.join(", "));
        }
        if !self.resource.is_empty() {
            changes = changes.resources(self.resource);
        }
        self.reset.iter().fold(changes, |changes, option| changes.reset(option.replace('-', "_")))
    }
}
