//! The processes of the Rust contenders. Like `node/worker.js`, each prints `ready`, starts at a line on standard
//! input, prints the number of each job that asks for it, and exits when standard input ends.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use graphile_worker::{IntoTaskHandlerResult, LocalQueueConfig, TaskHandler, WorkerContext, WorkerOptions};
use serde::{Deserialize, Serialize};
use slotwise::{CancellationToken, Scheduler, Worker};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

#[derive(Clone, Copy, ValueEnum)]
pub enum Process {
    SlotwiseScheduler,
    SlotwiseWorker,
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

impl Process {
    pub async fn run(self, url: &str) -> Result<()> {
        let never = CancellationToken::new();
        match self {
            Self::SlotwiseScheduler => on_cue(Scheduler::new(slotwise::connect(url).await?).run(never)).await,
            Self::SlotwiseWorker => {
                let worker = Worker::builder("worker").slots(500).prefetch(4_500).handle(async |job: NoOp, _| {
                    job.handle();
                    Ok(())
                });
                on_cue(worker.run(slotwise::connect(url).await?, never)).await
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
