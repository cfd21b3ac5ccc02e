//! The processes of the Rust contenders. Like `node/worker.js`, each prints `ready`, starts at a line on standard
//! input, prints the number of each job that asks for it, and exits when standard input ends.

use std::{env, time::Duration};

use anyhow::Result;
use clap::ValueEnum;
use graphile_worker::{IntoTaskHandlerResult, LocalQueueConfig, TaskHandler, WorkerContext, WorkerOptions};
use serde::{Deserialize, Serialize};
use slotwise::{CancellationToken, Scheduler, Worker, WorkerBuilder};
use tokio::{
    io::{AsyncBufReadExt, BufReader, stdin},
    process::Command,
};

#[derive(Clone, Copy, ValueEnum)]
pub enum Process {
    SlotwiseScheduler,
    SlotwiseWorker,
    /// The same, but its prefetch is automatic.
    SlotwiseAuto,
    /// These three run jobs of 10 ms, 100 at once.
    SlotwiseShort,
    SlotwiseShortAuto,
    GraphileShort,
    /// With the settings that work jobs off fastest.
    GraphileBulk,
    /// With the defaults, which start a job soonest.
    GraphilePrompt,
}

#[derive(Serialize, Deserialize)]
struct NoOp {
    n: u64,
    #[serde(default)]
    print: bool,
}

impl NoOp {
    fn handle(&self) {
        if self.print {
            println!("{}", self.n);
        }
    }
}

impl slotwise::Job for NoOp {
    const KIND: &str = "noop";
}

impl TaskHandler for NoOp {
    const IDENTIFIER: &'static str = "noop";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        self.handle();
    }
}

/// The same job, for a handler that first sleeps.
#[derive(Serialize, Deserialize)]
struct Short(NoOp);

impl Short {
    async fn handle(&self) {
        tokio::time::sleep(Duration::from_millis(10)).await;
        self.0.handle();
    }
}

impl slotwise::Job for Short {
    const KIND: &str = "noop";
}

impl TaskHandler for Short {
    const IDENTIFIER: &'static str = "noop";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        self.handle().await;
    }
}

impl Process {
    pub fn command(self, url: &str) -> Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("be").args(self.to_possible_value().iter().map(|value| value.get_name())).arg(url);
        Ok(command)
    }

    pub async fn run(self, url: &str) -> Result<()> {
        let never = CancellationToken::new();
        match self {
            Self::SlotwiseScheduler => on_cue(Scheduler::new(slotwise::connect(url).await?).run(never)).await,
            Self::SlotwiseWorker => work(no_op_worker().prefetch(4_500), url).await,
            Self::SlotwiseAuto => work(no_op_worker().auto_prefetch(), url).await,
            Self::SlotwiseShort => work(short_worker(), url).await,
            Self::SlotwiseShortAuto => work(short_worker().auto_prefetch(), url).await,
            Self::GraphileShort => {
                let options = WorkerOptions::default().database_url(url).define_job::<Short>().concurrency(100);
                let options = options.local_queue(LocalQueueConfig::default().with_size(100));
                on_cue(options.complete_job_batch_delay(Duration::from_millis(5)).init().await?.run()).await
            }
            Self::GraphileBulk => {
                let queues = LocalQueueConfig::default().with_size(2_500).with_queue_count(2);
                let options = graphile(url).concurrency(500).local_queue(queues);
                on_cue(options.complete_job_batch_delay(Duration::from_millis(5)).init().await?.run()).await
            }
            Self::GraphilePrompt => on_cue(graphile(url).init().await?.run()).await,
        }
    }
}

fn no_op_worker() -> WorkerBuilder {
    Worker::builder("worker").slots(500).handle(async |job: NoOp, _| {
        job.handle();
        Ok(())
    })
}

fn short_worker() -> WorkerBuilder {
    Worker::builder("worker").slots(100).handle(async |job: Short, _| {
        job.handle().await;
        Ok(())
    })
}

async fn work(worker: WorkerBuilder, url: &str) -> Result<()> {
    on_cue(worker.run(slotwise::connect(url).await?, CancellationToken::new())).await
}

pub fn graphile(url: &str) -> WorkerOptions {
    WorkerOptions::default().database_url(url).define_job::<NoOp>()
}

async fn on_cue<E: Into<anyhow::Error>>(work: impl Future<Output = Result<(), E>>) -> Result<()> {
    let mut lines = BufReader::new(stdin()).lines();
    println!("ready");
    lines.next_line().await?;
    tokio::select! {
        ended = work => ended.map_err(Into::into),
        _ = lines.next_line() => std::process::exit(0),
    }
}
