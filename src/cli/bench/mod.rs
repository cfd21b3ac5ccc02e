//! `slotwise bench`: no-op jobs through the real client, scheduler and worker.

mod fleet;

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use sqlx::PgPool;
use tokio::{task::block_in_place, time::sleep};

use self::fleet::BenchFleet;
use super::{
    Context,
    output::{Output, fields},
    signals::Shutdown,
};
use crate::LocalPostgres;

const EXAMPLES: &str = "\
Examples:
  slotwise bench                        On a private Postgres, unless a database is given
  slotwise bench --jobs 1000000 --json";

const LIST_LENGTH: u64 = 10_000;
const LATENCY_SAMPLES: u64 = 200;

/// Measure how fast jobs are enqueued, worked off and started
///
/// Runs a scheduler and a worker in this process, with a pool and queue of their own. Without a database URL it starts
/// a private Postgres. Commits are as durable as the database is set to make them.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Bench {
    /// How many no-op jobs to work off
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = clap::value_parser!(u64).range(1..))]
    jobs: u64,

    /// How many jobs the worker runs at once
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    slots: u32,

    /// How many more it holds, ready to run
    #[arg(long, value_name = "N", default_value_t = 4_500)]
    prefetch: u32,

    /// Use no LISTEN, and nothing else that a transaction-mode pooler breaks
    #[arg(long)]
    poll_only: bool,

    /// Leave the jobs, the queue and the pool in the database
    #[arg(long)]
    keep: bool,

    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Figures {
    jobs: u64,
    /// From the start of the scheduler and the worker to the last committed completion.
    jobs_per_second: f64,
    enqueued_per_second: f64,
    /// While idle, from the enqueue call to the start of the handler.
    latency_p50_ms: f64,
    latency_p99_ms: f64,
    latency_samples: usize,
    queue: String,
}

impl Bench {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        if context.database_url().is_ok() {
            return self.run_on(context.pool().await?).await;
        }
        let builder = LocalPostgres::builder().setting("shared_buffers", "1GB").setting("max_wal_size", "4GB");
        let postgres = block_in_place(|| builder.start())?;
        let pool = crate::connect(&postgres.url()).await?;
        crate::migrate(&pool).await?;
        Self { keep: true, ..self }.run_on(pool).await
    }

    async fn run_on(self, pool: PgPool) -> Result<()> {
        let shutdown = Shutdown::on_signals()?;
        let mut fleet = BenchFleet::set_up(pool, self.poll_only).await?;
        let measured = shutdown.graceful.run_until_cancelled(self.measure(&mut fleet)).await;
        let cleared = shutdown.forced.run_until_cancelled(fleet.take_down(self.keep)).await;

        let figures = measured.ok_or_else(|| anyhow!("interrupted before the figures were in"))??;
        self.output.show(&figures, Figures::for_people)?;
        cleared.unwrap_or(Ok(()))
    }

    async fn measure(&self, fleet: &mut BenchFleet) -> Result<Figures> {
        let enqueued_per_second = self.jobs as f64 / self.enqueue(fleet).await?.as_secs_f64();
        let jobs_per_second = self.jobs as f64 / self.work_off(fleet).await?.as_secs_f64();
        let latencies = latencies(fleet, self.jobs.min(LATENCY_SAMPLES)).await?;
        let milliseconds_at =
            |percent: usize| latencies[(latencies.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3;
        Ok(Figures {
            jobs: self.jobs,
            jobs_per_second,
            enqueued_per_second,
            latency_p50_ms: milliseconds_at(50),
            latency_p99_ms: milliseconds_at(99),
            latency_samples: latencies.len(),
            queue: fleet.name().to_owned(),
        })
    }

    async fn enqueue(&self, fleet: &BenchFleet) -> Result<Duration> {
        let (progress, started) = (progress("Enqueueing", self.jobs)?, Instant::now());
        while progress.position() < self.jobs {
            let length = LIST_LENGTH.min(self.jobs - progress.position());
            fleet.enqueue(length).await?;
            progress.inc(length);
        }
        Ok(started.elapsed())
    }

    async fn work_off(&self, fleet: &mut BenchFleet) -> Result<Duration> {
        let (progress, started) = (progress("Working off", self.jobs)?, Instant::now());
        fleet.start(self.slots, self.prefetch);
        // The database is asked only at the end, so that the asking does not slow it.
        while fleet.handled()? < self.jobs || fleet.completed().await? < self.jobs {
            progress.set_position(fleet.handled()?);
            sleep(Duration::from_millis(2)).await;
        }
        Ok(started.elapsed())
    }
}

/// Sorted.
async fn latencies(fleet: &mut BenchFleet, samples: u64) -> Result<Vec<Duration>> {
    let progress = progress("Timing starts", samples)?;
    let mut latencies = Vec::new();
    for _ in 0..samples {
        // Uneven, so that the samples do not fall in step with a poll.
        sleep(Duration::from_millis(fastrand::u64(15..35))).await;
        latencies.push(fleet.time_one_start().await?);
        progress.inc(1);
    }
    latencies.sort_unstable();
    Ok(latencies)
}

fn progress(step: &'static str, length: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg:13} {wide_bar} {human_pos}/{human_len}")?;
    Ok(ProgressBar::new(length).with_style(style).with_message(step).with_finish(ProgressFinish::AndClear))
}

impl Figures {
    fn for_people(&self) -> String {
        let rate = |per_second: f64| format!("{} jobs/s", indicatif::HumanCount(per_second as u64));
        fields([
            ("Jobs", indicatif::HumanCount(self.jobs).to_string()),
            ("Enqueued", rate(self.enqueued_per_second)),
            ("Worked off", rate(self.jobs_per_second)),
            ("Enqueue to start", format!("p50 {:.2} ms, p99 {:.2} ms", self.latency_p50_ms, self.latency_p99_ms)),
        ])
    }
}
