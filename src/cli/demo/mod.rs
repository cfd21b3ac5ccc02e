//! `slotwise demo`: real schedulers and workers in one process, on a private Postgres.

mod fleet;
mod jobs;
mod progress;
mod report;

use std::{
    io::{Write, stdout},
    time::Duration,
};

use anyhow::{Context as _, Result};
use clap::Args;
use tokio::{
    task::block_in_place,
    time::{sleep, timeout},
};

use self::{fleet::Fleet, progress::Progress};
use super::{output::note, signals::Shutdown};
use crate::{Client, JobFilter, JobState, LocalPostgres, views};

const EXAMPLES: &str = "\
Examples:
  slotwise demo
  PG_BIN=/opt/postgresql/bin slotwise demo   With Postgres's server programs in an unusual place";

const NEXT_STEPS: &str = "To try your own jobs, run `slotwise dev`, then `slotwise worker` and `slotwise enqueue`.";

const REFRESH: Duration = Duration::from_millis(100);
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Watch jobs being placed on a mixed fleet
///
/// Starts a private Postgres, scheduler replicas and workers, runs some jobs, shows what went where and why, and
/// removes it all again. It needs Postgres's server programs, and ignores DATABASE_URL.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Demo;

impl Demo {
    pub(super) async fn run(self) -> Result<()> {
        writeln!(stdout(), "Starting a private Postgres, {} scheduler replicas and a mixed fleet.", fleet::REPLICAS)?;
        let postgres = block_in_place(LocalPostgres::start)?;
        let pool = crate::connect(&postgres.url()).await?;
        crate::migrate(&pool).await?;

        let shutdown = Shutdown::on_signals()?;
        let mut fleet = Fleet::start(&pool);
        let client = Client::new(pool);
        let outcome = tokio::select! {
            shown = timeout(TIME_LIMIT, show(&client, fleet.size())) => {
                shown.context("the demo did not finish; --log-level info shows what it does").flatten()
            }
            failure = fleet.failure() => Err(failure),
            () = shutdown.graceful.cancelled() => {
                note("Interrupted. Stopping the fleet and removing its Postgres.");
                Ok(())
            }
        };
        shutdown.forced.run_until_cancelled(fleet.stop()).await;
        outcome
    }
}

async fn show(client: &Client, fleet_size: usize) -> Result<()> {
    while client.workers().await?.len() < fleet_size {
        sleep(REFRESH).await;
    }
    report::fleet(client).await?;

    let misfit = jobs::enqueue(client).await?;
    let progress = Progress::new();
    let jobs = loop {
        let jobs = client.jobs(JobFilter::all().limit(1000)).await?;
        let (daemons, expected): (Vec<_>, Vec<_>) =
            jobs.iter().filter(|job| job.id != misfit).partition(|job| job.daemon.is_some());
        let finished = expected.iter().filter(|job| job.finished_at.is_some()).count();
        progress.update(finished, expected.len(), &client.workers().await?, &open_attempts(client, &jobs).await?);
        if finished == expected.len() && !daemons.is_empty() {
            break jobs;
        }
        sleep(REFRESH).await;
    };
    drop(progress);

    report::placements(client, jobs).await?;
    report::explanation(client, misfit).await?;
    Ok(writeln!(stdout(), "\n{NEXT_STEPS}")?)
}

/// The kind and the worker of all that runs.
async fn open_attempts<'a>(client: &Client, jobs: &'a [views::Job]) -> Result<Vec<(&'a str, String)>> {
    let mut open = Vec::new();
    for job in jobs.iter().filter(|job| job.state == JobState::Running) {
        let workers = match job.gang {
            None => Vec::from_iter(job.worker.clone()),
            // The view `jobs` names only one worker of a gang.
            Some(_) => {
                let members = client.attempts(job.id).await?.into_iter();
                members.filter(|member| member.outcome.is_none()).map(|member| member.worker).collect()
            }
        };
        open.extend(workers.into_iter().map(|worker| (job.kind.as_str(), worker)));
    }
    Ok(open)
}
