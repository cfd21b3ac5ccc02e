//! A queue reclaims its guarantee from a borrower, which resumes from its checkpoint.

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::{
    Client, Context, Job, JobId, JobState, LogFilter, NewJob, QueueSettings,
    cli::demo::{
        simulation::Simulation,
        stage::{cancel_all, say, show_table, until, until_in_state},
    },
};

const EPOCH: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
pub(in crate::cli::demo) struct FineTune;

impl Job for FineTune {
    const KIND: &str = "fine-tune";
}

/// Trains until it is told to stop, and then saves how far it came.
pub(in crate::cli::demo) async fn fine_tune(_: FineTune, context: Context) -> Result<()> {
    let saved: Option<u32> = context.checkpoint("epoch").await?;
    context.log(&saved.map_or("starting from nothing".to_owned(), |epoch| format!("resuming after epoch {epoch}")));
    let mut epoch = saved.unwrap_or(0);
    loop {
        sleep(EPOCH).await;
        epoch += 1;
        context.set_progress(epoch)?;
        if let Some(reason) = context.stop_reason() {
            context.save_checkpoint("epoch", epoch).await?;
            context.log(&format!("told to stop ({reason}); saved epoch {epoch}"));
            bail!("stopped after epoch {epoch}");
        }
    }
}

pub(in crate::cli::demo) async fn show(client: &Client) -> Result<()> {
    say("Research and product are guaranteed two H100s each. Product is idle, so research borrows its two.")?;
    let team = || QueueSettings::new().guarantee([("gpu", 2)]);
    client.configure_queue("research", team().preemptible(true)).await?;
    client.configure_queue("product", team()).await?;
    let training = async || client.enqueue(FineTune.queue("research").resource("gpu", 2)).await;
    let research = [training().await?, training().await?];
    for job in research {
        until(async || Ok(epochs_done(client, job).await? >= 4)).await?;
    }
    let mut queues = client.queues().await?;
    queues.retain(|queue| queue.guarantee.is_some());
    show_table(&queues)?;

    let urgent = NewJob::new("train", Simulation::Work { seconds: 1.5 }).queue("product").resource("gpu", 2);
    let urgent = client.enqueue(urgent).await?;
    say(format!("\nNow product needs them for job {urgent}."))?;
    until_in_state(client, urgent, JobState::Completed).await?;

    let victim = preempted_for(client, urgent, research).await?.context("no job was preempted")?;
    until(async || Ok(!client.logs(victim, LogFilter::all().attempt(2)).await?.is_empty())).await?;
    say(format!("Research's job {victim} made way, and went on when that had completed:"))?;
    show_table(&client.attempts(victim).await?)?;
    say(format!("\n`slotwise logs {victim}` says:"))?;
    for chunk in client.logs(victim, LogFilter::all()).await? {
        chunk.text.lines().try_for_each(|line| say(format!("  {line}")))?;
    }
    cancel_all(client, &research).await
}

async fn epochs_done(client: &Client, job: JobId) -> Result<u32> {
    let progress = client.job(job).await?.progress;
    Ok(progress.map_or(Ok(0), |epoch| epoch.get().parse())?)
}

async fn preempted_for(client: &Client, owner: JobId, candidates: [JobId; 2]) -> Result<Option<JobId>> {
    for job in candidates {
        if client.attempts(job).await?.iter().any(|attempt| attempt.preempted_by == Some(owner)) {
            return Ok(Some(job));
        }
    }
    Ok(None)
}
