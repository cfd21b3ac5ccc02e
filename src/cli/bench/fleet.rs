//! The pool, queue, scheduler and worker that a benchmark has to itself.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use tokio::{sync::mpsc, task::JoinSet};

use crate::{CancellationToken, Client, Job, JobFilter, NewJob, QueueSettings, Scheduler, Worker, store};

#[derive(Serialize, Deserialize)]
struct NoOp {
    timed: bool,
}

impl Job for NoOp {
    const KIND: &str = "slotwise-bench";
}

pub(super) struct BenchFleet {
    /// Of the pool, the queue, the scheduler and the worker.
    name: String,
    pool: PgPool,
    client: Client,
    poll_only: bool,
    handled: Arc<AtomicU64>,
    timed_starts: (mpsc::UnboundedSender<Instant>, mpsc::UnboundedReceiver<Instant>),
    services: JoinSet<crate::Result<()>>,
    stop: CancellationToken,
}

impl BenchFleet {
    pub(super) async fn set_up(pool: PgPool, poll_only: bool) -> Result<Self> {
        let name = format!("bench-{:08x}", fastrand::u32(..));
        let client = Client::new(pool.clone()).prepare_statements(!poll_only);
        client.configure_queue(&name, QueueSettings::new().pool(&name)).await?;
        Ok(Self {
            name,
            pool,
            client,
            poll_only,
            handled: Arc::default(),
            timed_starts: mpsc::unbounded_channel(),
            services: JoinSet::new(),
            stop: CancellationToken::new(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    fn job(&self, timed: bool) -> NewJob {
        NoOp { timed }.queue(&self.name)
    }

    pub(super) async fn enqueue(&self, jobs: u64) -> Result<()> {
        self.client.enqueue_many((0..jobs).map(|_| self.job(false))).await?;
        Ok(())
    }

    pub(super) fn start(&mut self, slots: u32, prefetch: u32) {
        let (handled, timed_starts) = (self.handled.clone(), self.timed_starts.0.clone());
        let worker = Worker::builder(&self.name).pool(&self.name).slots(slots).prefetch(prefetch);
        let worker = worker.poll_only(self.poll_only).handle(move |job: NoOp, _| {
            handled.fetch_add(1, Relaxed);
            let sent = if job.timed { timed_starts.send(Instant::now()) } else { Ok(()) };
            async move { Ok(sent?) }
        });
        let scheduler = Scheduler::new(self.pool.clone()).name(&self.name).poll_only(self.poll_only);
        self.services.spawn(scheduler.run(self.stop.clone()));
        self.services.spawn(worker.run(self.pool.clone(), self.stop.clone()));
    }

    /// How many handlers have started. Fails if the scheduler or the worker has.
    pub(super) fn handled(&mut self) -> Result<u64> {
        if let Some(ended) = self.services.try_join_next() {
            ended??;
        }
        Ok(self.handled.load(Relaxed))
    }

    /// How many completions have committed.
    pub(super) async fn completed(&self) -> Result<u64> {
        let workers = self.client.workers().await?;
        let worker = workers.iter().find(|worker| worker.name == self.name).context("the worker has gone")?;
        ensure!(worker.running > 0 || worker.completed > 0, "the worker was evicted, so the figures would be wrong");
        Ok(worker.completed)
    }

    pub(super) async fn time_one_start(&mut self) -> Result<Duration> {
        let (job, called) = (self.job(true), Instant::now());
        self.client.enqueue(job).await?;
        let started = tokio::time::timeout(Duration::from_secs(30), self.timed_starts.1.recv()).await;
        Ok(started.ok().flatten().context("a job did not start within 30 s")? - called)
    }

    pub(super) async fn take_down(mut self, keep: bool) -> Result<()> {
        self.stop.cancel();
        while self.services.join_next().await.is_some() {}
        if !keep {
            self.client.cancel_jobs(JobFilter::all().queue(&self.name)).await?;
            store::bench::remove(&self.pool, &self.name).await?;
        }
        Ok(())
    }
}
