//! `slotwise run`

use std::{ffi::OsString, io, time::Duration};

use anyhow::{Result, anyhow};
use clap::Args;
use futures_util::FutureExt;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::{select, time::sleep};

use super::{explain_delays, printer::LogPrinter};
use crate::{
    Client, Enqueued, JobId, JobState, LogFilter, NewJob,
    cli::{
        Context,
        enqueue::enqueue_one,
        failure::{Exit, INTERRUPTED, TIMED_OUT},
        job_flags::{JobFlags, Start},
        output::{Output, note},
        signals::Shutdown,
    },
    client::watch::Standing,
    job::Outcome,
    worker::command::COMMAND_KIND,
};

// Beside those of timeout(1), which few commands use themselves.
const EXPIRED: u8 = 122;
const LOST: u8 = 123;
const OWN_ERROR: u8 = 125;
const NO_STATUS: u8 = 126;

/// Two signals can come together, as from timeout(1), and the job should be cancelled all the same.
const TIME_TO_CANCEL: Duration = Duration::from_secs(1);

const EXAMPLES: &str = "\
Examples:
  slotwise run --resource gpu=1 -- python train.py --epochs 3
  slotwise run --gang 2 --gang-spread -- sh -c 'echo \"$RANK on $(hostname)\"'
  slotwise run --detach --max-attempts 5 -- ./nightly.sh

The exit status is the command's, or: 122 the job expired, 123 its worker was lost, 124 it timed out,
125 slotwise itself failed, 126 or 127 the program could not be started, 130 it was cancelled.";

/// Run a command on a worker that accepts commands, print its log, and exit as it does
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("json", |json| json.requires("detach")))]
#[command(mut_arg("max_attempts", |flag| flag.help("Fail after this many failed, timed-out or lost attempts [default: 1]")))]
pub(in crate::cli) struct Run {
    /// The program and its arguments, which pass through no shell
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Print the job's id, and do not wait for it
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
        let job = NewJob::new(COMMAND_KIND, json!({"argv": as_text(&self.command)?})).max_attempts(1);
        let job = self.start.apply(self.flags.apply(job));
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

fn exit_like(Standing { id, state, outcome, exit_status, error }: Standing) -> Result<()> {
    let commands = exit_status.and_then(|status| u8::try_from(status).ok()).filter(|&status| status != 0);
    let status = match (&state, outcome, commands) {
        (JobState::Completed, ..) => return Ok(()),
        (JobState::Cancelled, ..) => INTERRUPTED,
        (JobState::Expired, ..) => EXPIRED,
        (_, Some(Outcome::TimedOut), _) => TIMED_OUT,
        (_, Some(Outcome::Lost), _) => LOST,
        // As a shell does, it says why a program could not be started. Any other has spoken for itself.
        (_, _, Some(status @ (126 | 127))) => status,
        (_, _, Some(status)) => return Err(Exit::silently(status)),
        (_, _, None) => NO_STATUS,
    };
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
    note(&format!("Cancelling job {id}; signal again to leave without waiting for its end."));
    select! {
        cancelled = client.cancel_despite_outages(id) => cancelled?,
        () = shutdown.forced.cancelled().then(|()| sleep(TIME_TO_CANCEL)) => {
            return Ok(format!("job {id} may not be cancelled yet; to make sure, run: slotwise cancel {id}"));
        }
    }
    shutdown.forced.cancelled().await;
    Ok(format!("left before job {id} had ended; it has been told to stop"))
}
