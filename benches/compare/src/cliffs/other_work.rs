//! A kind of job that the testbed's worker does not take, and a worker for it inside this process.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use slotwise::{CancellationToken, Worker};
use tokio::{sync::mpsc, task::JoinSet, time::timeout};

use crate::testbed::Testbed;

pub const KIND: &str = "other";

#[derive(Serialize, Deserialize)]
struct Other {
    #[serde(default)]
    fail: bool,
}

impl slotwise::Job for Other {
    const KIND: &str = KIND;
}

/// Has one slot and no prefetch, and works until it is dropped.
pub struct OneSlot {
    starts: mpsc::UnboundedReceiver<Instant>,
    _running: JoinSet<slotwise::Result<()>>,
}

impl OneSlot {
    pub fn start(testbed: &Testbed) -> Self {
        let (started, starts) = mpsc::unbounded_channel();
        let worker = Worker::builder("one-slot").slots(1).prefetch(0).resource("memory", "1Ti");
        let worker = worker.handle(move |job: Other, _| {
            _ = started.send(Instant::now());
            async move {
                anyhow::ensure!(!job.fail, "as it was told");
                Ok(())
            }
        });
        Self { starts, _running: JoinSet::from_iter([worker.run(testbed.pool.clone(), CancellationToken::new())]) }
    }

    pub async fn next_start(&mut self) -> Result<Instant> {
        let started = timeout(Duration::from_secs(300), self.starts.recv()).await;
        started.ok().flatten().context("the worker with one slot has ended, or ran no job for five minutes")
    }
}
