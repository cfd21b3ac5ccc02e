//! `slotwise run --array`

mod follower;
#[cfg(test)]
mod fuzz;
mod indexes;

use anyhow::{Result, anyhow, ensure};
use futures_util::TryFutureExt;
use serde::Serialize;
use tokio::select;
use uuid::Uuid;

use self::follower::{Ended, follow};
pub(super) use self::indexes::Array;
use super::{
    ending::{cancel_and_linger, status_of},
    explain_delays,
};
use crate::{
    Client, JobId, JobState, NewJob,
    cli::{
        failure::{Exit, INTERRUPTED},
        output::{Output, note},
        signals::Shutdown,
    },
    client::raw,
    text::{controls::harmless, count, shortened},
};

/// An array's jobs, before they are enqueued.
pub(super) struct NewArray {
    indexes: Vec<u32>,
    /// Unique to this array.
    name: String,
    /// The batch that `--batch` names, which may have other jobs too.
    shared_batch: Option<String>,
    max_running: Option<u32>,
}

#[derive(Serialize)]
struct Sent<'a> {
    batch: &'a str,
    /// In the order of the indexes.
    ids: &'a [JobId],
}

impl NewArray {
    /// `sample` has the options that every job will have.
    pub(super) fn new(Array { indexes, max_running }: Array, sample: NewJob) -> Result<Self> {
        let options = serde_json::to_value(sample.into_arguments()?)?;
        ensure!(
            max_running.is_none() || options["concurrency_key"].is_null() && options["concurrency_limit"].is_null(),
            "the % of --array sets a concurrency key and its limit, and a job has only one; leave out either the % or \
             --concurrency-key and --concurrency-limit"
        );
        let name = format!("array-{:012x}", Uuid::new_v4().as_u128() >> 80);
        let shared_batch = options["batch"].as_str().map(str::to_owned);
        Ok(Self { indexes: Vec::from_iter(indexes), name, shared_batch, max_running })
    }

    fn batch(&self) -> &str {
        self.shared_batch.as_ref().unwrap_or(&self.name)
    }

    pub(super) async fn detach(&self, client: &Client, job_at: impl Fn(u32) -> NewJob, output: Output) -> Result<()> {
        let ids = self.enqueue(client, job_at).await?;
        output.show(&Sent { batch: self.batch(), ids: &ids }, |sent| harmless(sent.batch))
    }

    pub(super) async fn attend(&self, client: &Client, job_at: impl Fn(u32) -> NewJob) -> Result<()> {
        let batch = self.batch();
        // From before the jobs exist, so that no signal leaves them behind unawares.
        let shutdown = Shutdown::on_signals()?;
        let ids = shutdown.forced.run_until_cancelled(self.enqueue(client, job_at)).await.ok_or_else(|| {
            Exit::saying(INTERRUPTED, format!("left without knowing whether batch {batch} was enqueued"))
        })??;
        note(&format!("Enqueued {} in batch {batch}.", count(ids.len() as u64, "job")));
        select! {
            ended = follow(client, self.indexes.iter().copied().zip(ids.iter().copied())) => {
                self.exit_like(ended?, shutdown.graceful.is_cancelled())
            }
            never = explain_delays(client, ids[0]) => match never {},
            reason = self.obey_signals(client, &ids, &shutdown) => Err(Exit::saying(INTERRUPTED, reason?)),
        }
    }

    async fn enqueue(&self, client: &Client, job_at: impl Fn(u32) -> NewJob) -> Result<Vec<JobId>> {
        let jobs = self.indexes.iter().map(|&index| match (job_at(index).batch(self.batch()), self.max_running) {
            (job, Some(limit)) => job.concurrency_key(&self.name).concurrency_limit(limit),
            (job, None) => job,
        });
        let enqueued = client.enqueue_many(jobs).await.map_err(|error| anyhow!(raw::index_and_cause(&error).1))?;
        Ok(enqueued.into_iter().map(|job| job.id).collect())
    }

    async fn obey_signals(&self, client: &Client, ids: &[JobId], shutdown: &Shutdown) -> Result<String> {
        shutdown.graceful.cancelled().await;
        let batch = self.batch();
        // In parts, so that no statement meets its time limit.
        let cancel_own = client.cancel_each_despite_outages(ids);
        if self.shared_batch.is_some() {
            let remedy = format!("look at jobs {} to {}", ids[0], ids[ids.len() - 1]);
            return cancel_and_linger(&format!("this array in batch {batch}"), cancel_own, &remedy, shutdown).await;
        }
        let cancel_all = cancel_own.and_then(|()| client.cancel_batch_despite_outages(batch));
        let remedy = format!("run: slotwise cancel --batch {batch}");
        cancel_and_linger(&format!("batch {batch}"), cancel_all, &remedy, shutdown).await
    }

    /// As the lowest index that did not complete.
    fn exit_like(&self, mut ended: Vec<Ended>, was_interrupted: bool) -> Result<()> {
        ended.retain(|job| job.standing.state != JobState::Completed);
        ended.sort_unstable_by_key(|job| job.index);
        let Some(first) = ended.first() else { return Ok(()) };
        let indexes = indexes::written(&Vec::from_iter(ended.iter().map(|job| job.index)));
        let message = format!(
            "{} of {} in batch {} did not complete, at index {}",
            ended.len(),
            count(self.indexes.len() as u64, "job"),
            self.batch(),
            shortened(&indexes, 1000)
        );
        Err(Exit::saying(if was_interrupted { INTERRUPTED } else { status_of(&first.standing) }, message))
    }
}
