//! `slotwise run`

use std::{ffi::OsString, io};

use anyhow::{Result, anyhow};
use clap::Args;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::select;

use super::{
    array::{Array, NewArray},
    ending::{OWN_ERROR, cancel_and_linger, has_spoken_for_itself, status_of},
    explain_delays,
    printer::LogPrinter,
};
use crate::{
    Client, Enqueued, JobId, LogFilter, NewJob,
    cli::{
        Context,
        enqueue::enqueue_one,
        failure::{Exit, INTERRUPTED},
        job_flags::{JobFlags, Start},
        output::Output,
        signals::Shutdown,
    },
    client::watch::Standing,
    worker::command::COMMAND_KIND,
};

const EXAMPLES: &str = "\
Examples:
  slotwise run --resource gpu=1 -- python train.py --epochs 3
  slotwise run --gang 2 --gang-spread -- sh -c 'echo \"$RANK on $(hostname)\"'
  slotwise run --array 0-99%8 -- sh -c './shard.sh \"$SLOTWISE_INDEX\"'
  slotwise run --detach --max-attempts 5 -- ./nightly.sh

The exit status is the command's, or: 122 the job expired, 123 its worker was lost, 124 it timed out,
125 slotwise itself failed, 126 or 127 the program could not be started, 130 it was cancelled.
An array exits as its lowest index that did not complete.";

/// Run a command on a worker that accepts commands, print its log, and exit as it does
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("json", |json| json.requires("detach")))]
#[command(mut_arg("max_attempts", |flag| flag.help("Fail after this many failed, timed-out or lost attempts [default: 1]")))]
pub(in crate::cli) struct Run {
    /// The program and its arguments, which pass through no shell
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Send a batch with a job for each index, which it sees as SLOTWISE_INDEX: 0-99 or 1,3,5-9:2, and with %8 at
    /// the end to run at most 8 at once
    #[arg(long, value_name = "INDEXES", allow_hyphen_values = true, conflicts_with = "unique_key")]
    array: Option<Array>,
    /// Print the job's id, or the name of an array's batch, and do not wait
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: JobFlags,
    #[command(flatten)]
    start: Start,
}

impl Run {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        self.try_run(context).await.map_err(|error| Exit::by_default(OWN_ERROR, error))
    }

    async fn try_run(self, context: &Context) -> Result<()> {
        let argv = as_text(&self.command)?;
        let job = NewJob::new(COMMAND_KIND, json!({"argv": argv})).max_attempts(1);
        let job = self.start.apply(self.flags.apply(job));
        if let Some(array) = self.array {
            let array = NewArray::new(array, job.clone())?;
            let job_at = |index| job.clone().with_payload(json!({"argv": argv, "index": index}));
            let client = context.client().await?;
            return if self.detach {
                array.detach(&client, job_at, self.output).await
            } else {
                array.attend(&client, job_at).await
            };
        }
        let client = context.client().await?;
        if self.detach {
            let enqueued = enqueue_one(&client, job).await?;
            return self.output.show(&enqueued, |_| enqueued.id.to_string());
        }

        // From before the job exists, so that no signal leaves it behind unawares.
        let shutdown = Shutdown::on_signals()?;
        let enqueued = shutdown.forced.run_until_cancelled(enqueue_one(&client, job)).await;
        let enqueued = enqueued
            .ok_or_else(|| Exit::saying(INTERRUPTED, "left without knowing whether the job was enqueued"))??;
        select! {
            ended = attend(&client, enqueued.id) => ended,
            never = explain_delays(&client, enqueued.id) => match never {},
            reason = obey_signals(&client, enqueued, &shutdown) => Err(Exit::saying(INTERRUPTED, reason?)),
        }
    }
}

/// A payload is JSON, which cannot hold other bytes.
fn as_text(command: &[OsString]) -> Result<Vec<&str>> {
    let refuse = |index, word| anyhow!("argument {index} of the command, {word:?}, is not UTF-8, so it cannot be sent");
    command.iter().enumerate().map(|(index, word)| word.to_str().ok_or_else(|| refuse(index, word))).collect()
}

/// Prints the log until the job has ended, and ends as it did.
async fn attend(client: &Client, job: JobId) -> Result<()> {
    let printed = LogPrinter::new(true).print(client.follow_logs(job, LogFilter::all())).await;
    match printed.map_err(anyhow::Error::downcast::<io::Error>) {
        Ok(()) => {}
        // The reader has seen enough, as with `| head`, which is no reason to end hours of work.
        Err(Ok(error)) if error.kind() == io::ErrorKind::BrokenPipe => {}
        Err(Ok(error)) => return Err(anyhow!("cannot print the log of job {job}, which goes on: {error}")),
        Err(Err(error)) => return Err(error),
    }
    match client.wait::<IgnoredAny>(job).await {
        Err(crate::Error::NotCompleted { .. }) => exit_like(client.standing(job).await?),
        completed => Ok(completed.map(drop)?),
    }
}

fn exit_like(standing: Standing) -> Result<()> {
    let status = status_of(&standing);
    if status == 0 {
        return Ok(());
    }
    if has_spoken_for_itself(&standing) {
        return Err(Exit::silently(status));
    }
    let Standing { id, state, error, .. } = standing;
    // What follows the first line is the end of the log, which has been printed.
    let error = error.and_then(|error| error.lines().next().map(str::to_owned));
    Err(Exit::saying(status, crate::Error::NotCompleted { job: id, state, error }))
}

/// Cancels the job at the first signal. Returns at the second, with what is left behind.
async fn obey_signals(client: &Client, Enqueued { id, created }: Enqueued, shutdown: &Shutdown) -> Result<String> {
    shutdown.graceful.cancelled().await;
    if !created {
        return Ok(format!("left job {id} as it is, since somebody else enqueued it"));
    }
    let remedy = format!("run: slotwise cancel {id}");
    cancel_and_linger(&format!("job {id}"), client.cancel_despite_outages(id), &remedy, shutdown).await
}
