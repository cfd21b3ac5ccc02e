//! `slotwise wait`

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use tokio::time::{Instant, sleep, timeout};

use super::explain_delays;
use crate::{
    Client, JobId, JobState,
    cli::{
        Context,
        failure::{Exit, TIMED_OUT},
        output::{Output, print_json},
        values::duration,
    },
    client::watch::Standing,
    store::connect::within,
    text::{count, gist},
};

const EXAMPLES: &str = "\
Examples:
  slotwise wait 42 43 && ./publish.sh
  slotwise wait --timeout 2h \"$(slotwise run --detach -- ./train.sh)\"";

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// Even `--timeout 0s` looks once.
const TIME_FOR_FIRST_LOOK: Duration = Duration::from_secs(30);
const NAMED_AT_MOST: usize = 5;

/// Wait until jobs have ended, and fail unless they all completed
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Wait {
    /// The jobs
    #[arg(value_name = "ID", required = true)]
    ids: Vec<JobId>,
    /// Give up after this long, with exit status 124; the jobs go on
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

impl Wait {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let (started, limit) = (Instant::now(), self.timeout.unwrap_or(Duration::MAX));
        let client = context.client().await?;
        let mut jobs = Vec::new();
        for &id in &self.ids {
            jobs.push(within(limit.max(TIME_FOR_FIRST_LOOK), client.standing(id)).await?);
        }
        tokio::select! {
            waited = timeout(limit.saturating_sub(started.elapsed()), until_ended(&client, &mut jobs)) => {
                waited.unwrap_or(Ok(()))?;
            }
            never = explain_delays(&client, self.ids[0]), if self.ids.len() == 1 => match never {},
        }

        if self.output.json {
            print_json(&jobs)?;
        }
        jobs.retain(|job| job.state != JobState::Completed);
        if jobs.iter().any(|job| !job.state.is_final()) {
            return Err(Exit::saying(TIMED_OUT, format!("the time is up: {}", describe(&jobs))));
        }
        ensure!(jobs.is_empty(), "{}", describe(&jobs));
        Ok(())
    }
}

/// Looks at all of them in each pass, since retention may soon remove one that has ended.
async fn until_ended(client: &Client, jobs: &mut [Standing]) -> Result<()> {
    let mut pause = SHORTEST_PAUSE;
    while jobs.iter().any(|job| !job.state.is_final()) {
        sleep(pause).await;
        let started = Instant::now();
        for job in jobs.iter_mut().filter(|job| !job.state.is_final()) {
            *job = client.standing(job.id).await?;
        }
        pause = started.elapsed().clamp(SHORTEST_PAUSE, 10 * SHORTEST_PAUSE);
    }
    Ok(())
}

fn describe(jobs: &[Standing]) -> String {
    let one = |Standing { id, state, error, .. }: &Standing| match error {
        _ if !state.is_final() => format!("job {id} is {state}"),
        Some(error) => format!("job {id} ended as {state}: {}", gist(Some(error))),
        None => format!("job {id} ended as {state}"),
    };
    let mut clauses = Vec::from_iter(jobs.iter().take(NAMED_AT_MOST).map(one));
    if jobs.len() > NAMED_AT_MOST {
        clauses.push(format!("in all, {} did not complete", count(jobs.len() as u64, "job")));
    }
    clauses.join("; ")
}
