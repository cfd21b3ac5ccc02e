//! `slotwise cancel` and `slotwise retry`, and the choice of jobs that `slotwise update` shares with them.

use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use serde_json::json;

use crate::{
    Client, Error, JobChanges, JobId,
    cli::{inspect::Conditions, output::Output, values::given},
    text::count,
};

pub(super) const CANCEL_EXAMPLES: &str = "\
Examples:
  slotwise cancel 42
  slotwise cancel --batch embed-2030
  slotwise cancel --queue mail --tenant acme";

pub(super) const RETRY_EXAMPLES: &str = "\
Examples:
  slotwise retry 42 43
  slotwise retry --batch embed-2030
  slotwise retry --kind resize --state failed";

#[derive(Args)]
pub(in crate::cli) struct Selection {
    /// The jobs
    #[arg(value_name = "ID", conflicts_with_all = ["Conditions", "all", "limit"])]
    pub(super) ids: Vec<JobId>,
    #[command(flatten)]
    pub(super) conditions: Conditions,
    /// Every job
    #[arg(long, conflicts_with = "Conditions")]
    all: bool,
    /// Only among the newest N jobs, as `slotwise jobs --limit N` lists them
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    output: Output,
}

pub(super) enum Change {
    Cancel,
    Retry,
    Update(JobChanges),
}

impl Selection {
    pub(super) async fn change(mut self, client: &Client, change: Change) -> Result<()> {
        let in_bulk = self.all || !self.conditions.is_empty();
        ensure!(in_bulk || !self.ids.is_empty(), "no job is named; give ids, conditions such as --queue, or --all");
        let whole_batch = self.conditions.whole_batch().filter(|_| self.limit.is_none());
        let mut filter = self.conditions.filter();
        given!(filter, self: limit);
        let mut refusals = Vec::new();
        let changed = match &change {
            // The level `client` may do this much.
            Change::Cancel if let Some(batch) = whole_batch => client.cancel_batch(&batch).await?,
            Change::Cancel if in_bulk => client.cancel_jobs(filter).await?,
            Change::Retry if in_bulk => client.retry_jobs(filter).await?,
            Change::Update(changes) if in_bulk => client.update_jobs(filter, changes.clone()).await?,
            _ => {
                // A parent is older than its children, and is to be retried first.
                if let Change::Retry = change {
                    self.ids.sort_unstable();
                }
                for &job in &self.ids {
                    refusals.extend(change.refusal(client, job).await?);
                }
                (self.ids.len() - refusals.len()) as u64
            }
        };
        let (key, verb, rule) = match change {
            Change::Cancel => ("cancelled", "Cancelled", Some("a job that has ended cannot be cancelled")),
            Change::Retry => ("retried", "Retried", None),
            Change::Update(_) => ("updated", "Updated", Some("only a job that waits can be updated")),
        };
        if changed > 0 || refusals.is_empty() || self.output.json {
            self.output.done(json!({ key: changed }), format_args!("{verb} {}.", count(changed, "job")))?;
        }
        if !refusals.is_empty() {
            refusals.extend(rule.map(str::to_owned));
            bail!("{}", refusals.join("; "));
        }
        Ok(())
    }
}

impl Change {
    /// Changes the job, or says why not.
    async fn refusal(&self, client: &Client, job: JobId) -> Result<Option<String>> {
        let changed = match self {
            Self::Cancel => client.cancel(job).await,
            Self::Retry => client.retry(job).await,
            Self::Update(changes) => client.update_job(job, changes.clone()).await,
        };
        match changed {
            Ok(true) => Ok(None),
            Ok(false) => self.explain(client, job).await.map(Some),
            Err(Error::NotFound(_)) => Ok(Some(format!("job {job} does not exist"))),
            Err(error) => Err(error.into()),
        }
    }

    async fn explain(&self, client: &Client, job: JobId) -> Result<String> {
        Ok(match self {
            Self::Cancel | Self::Update(_) => format!("job {job} is {}", client.job(job).await?.state),
            Self::Retry => {
                client.explain_retry(job).await?.unwrap_or_else(|| format!("job {job} has just changed; try again"))
            }
        })
    }
}
