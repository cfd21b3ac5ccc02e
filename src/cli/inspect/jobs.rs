//! `slotwise jobs`

use anyhow::Result;
use chrono::{DateTime, Utc};
use clap::{Args, value_parser};

use crate::{
    Client, JobFilter, JobId, JobState,
    cli::{
        output::{Column, JsonArray, Output, Tabular, note},
        values::{given, time_or_ago, word},
    },
    text::{gist, optional, relative, unless},
    views::Job,
};

const EXAMPLES: &str = "\
Examples:
  slotwise jobs --state failed --queue mail
  slotwise jobs --worker gpu-1 --state running
  slotwise jobs --batch embed-2030 --finished-after 10m
  slotwise jobs --kind resize --limit 1000 --json --without-payloads";

/// List the newest jobs
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct ListJobs {
    #[command(flatten)]
    conditions: Conditions,
    /// The most jobs to list
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    limit: u32,
    /// With --json, print null for payloads, results and metadata, and do not fetch them
    #[arg(long)]
    without_payloads: bool,
    #[command(flatten)]
    output: Output,
}

impl ListJobs {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let mut filter = self.conditions.filter().limit(self.limit);
        if self.without_payloads || !self.output.json {
            filter = filter.without_payloads().without_metadata();
        }
        if self.output.json {
            let mut array = JsonArray::default();
            client.for_each_job(filter, |job| array.push(&job)).await?;
            return array.finish();
        }
        let jobs = client.jobs(filter).await?;
        self.output.list(&jobs)?;
        if let Some(last) = jobs.last().filter(|_| jobs.len() == self.limit as usize) {
            note(&format!("For older jobs, add --before {}.", last.id));
        }
        Ok(())
    }
}

#[derive(Args, Default, PartialEq)]
pub(in crate::cli) struct Conditions {
    /// Only jobs in this queue
    #[arg(long)]
    pub(in crate::cli) queue: Option<String>,
    /// Only jobs of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Only jobs in this state
    #[arg(long, value_parser = word::<JobState>(JobState::WORDS))]
    state: Option<JobState>,
    /// Only jobs of this tenant
    #[arg(long)]
    tenant: Option<String>,
    /// Only jobs that run on this worker, or ended there; any member of a gang counts
    #[arg(long, value_name = "NAME")]
    worker: Option<String>,
    /// Only jobs of this batch
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,
    /// Only jobs that ended after this time, such as 2030-01-31T09:00:00Z, or 2h for that long ago
    #[arg(long, value_name = "TIME", value_parser = time_or_ago)]
    finished_after: Option<DateTime<Utc>>,
    /// Only jobs that ended before this time
    #[arg(long, value_name = "TIME", value_parser = time_or_ago)]
    finished_before: Option<DateTime<Utc>>,
    /// Only jobs older than this one
    #[arg(long, value_name = "ID")]
    before: Option<JobId>,
}

impl Conditions {
    pub(in crate::cli) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The batch, if that is the only condition.
    pub(in crate::cli) fn whole_batch(&self) -> Option<String> {
        self.batch.clone().filter(|_| *self == Self { batch: self.batch.clone(), ..Self::default() })
    }

    pub(in crate::cli) fn filter(self) -> JobFilter {
        let mut filter = JobFilter::all();
        given!(filter, self: queue, kind, state, tenant, worker, batch, finished_after, finished_before, before);
        filter
    }
}

impl Tabular for Job {
    const NONE: &str = "No jobs found.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::number("ID", |job| job.id.to_string()),
            Column::word("KIND", |job| job.kind.clone()),
            Column::word("QUEUE", |job| job.queue.clone()),
            Column::word("TENANT", |job| optional(job.tenant.as_ref())),
            Column::word("BATCH", |job| optional(job.batch.as_ref())),
            Column::word("STATE", |job| job.state.to_string()),
            Column::number("PRIORITY", |job| unless(job.priority, 0)),
            Column::number("ATTEMPT", |job| unless(job.attempt, 0)),
            Column::word("WORKER", |job| optional(job.worker.as_ref())),
            Column::word("CREATED", |job| relative(job.created_at)),
            Column::prose("ERROR", |job| gist(job.error.as_deref())),
        ]
    }
}
