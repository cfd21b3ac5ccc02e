//! `slotwise cancel` and `slotwise retry`

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;

use crate::{
    Client, Error, JobId,
    cli::{inspect::Conditions, output::Output},
    text::count,
};

pub(super) const CANCEL_EXAMPLES: &str = "\
Examples:
  slotwise cancel 42
  slotwise cancel --queue mail --tenant acme";

pub(super) const RETRY_EXAMPLES: &str = "\
Examples:
  slotwise retry 42 43
  slotwise retry --kind resize --state failed";

#[derive(Args)]
pub(in crate::cli) struct Selection {
    /// The jobs
    #[arg(value_name = "ID", conflicts_with_all = ["Conditions", "all"])]
    ids: Vec<JobId>,
    #[command(flatten)]
    conditions: Conditions,
    /// Every job
    #[arg(long, conflicts_with = "Conditions")]
    all: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    Cancel,
    Retry,
}

impl Selection {
    pub(super) async fn change(mut self, client: &Client, change: Change) -> Result<()> {
        let in_bulk = self.all || !self.conditions.is_empty();
        ensure!(in_bulk || !self.ids.is_empty(), "no job is named; give ids, conditions such as --queue, or --all");
        let mut refusals = Vec::new();
        let changed = match change {
            Change::Cancel if in_bulk => client.cancel_jobs(self.conditions.filter()).await?,
            Change::Retry if in_bulk => client.retry_jobs(self.conditions.filter()).await?,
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
        let (key, verb) = match change {
            Change::Cancel => ("cancelled", "Cancelled"),
            Change::Retry => ("retried", "Retried"),
        };
        if changed > 0 || refusals.is_empty() || self.output.json {
            self.output.done(json!({ key: changed }), format_args!("{verb} {}.", count(changed, "job")))?;
        }
        if !refusals.is_empty() {
            if let Change::Cancel = change {
                refusals.push("a job that has ended cannot be cancelled".to_owned());
            }
            bail!("{}", refusals.join("; "));
        }
        Ok(())
    }
}

impl Change {
    /// Changes the job, or says why not.
    async fn refusal(self, client: &Client, job: JobId) -> Result<Option<String>> {
        let changed = match self {
            Self::Cancel => client.cancel(job).await,
            Self::Retry => client.retry(job).await,
        };
        match changed {
            Ok(true) => Ok(None),
            Ok(false) => self.explain(client, job).await.map(Some),
            Err(Error::NotFound(_)) => Ok(Some(format!("job {job} does not exist"))),
            Err(error) => Err(error.into()),
        }
    }

    async fn explain(self, client: &Client, job: JobId) -> Result<String> {
        Ok(match self {
            Self::Cancel => format!("job {job} is {}", client.job(job).await?.state),
            Self::Retry => {
                client.explain_retry(job).await?.unwrap_or_else(|| format!("job {job} has just changed; try again"))
            }
        })
    }
}
