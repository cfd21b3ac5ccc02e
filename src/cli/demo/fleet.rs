//! The demo's schedulers and workers.

use anyhow::anyhow;
use sqlx::PgPool;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::jobs::{CI_KINDS, GPU_KINDS, WEB_KINDS, simulate};
use crate::{Scheduler, Worker, WorkerBuilder, worker::handler::erase};

pub(super) const REPLICAS: usize = 3;

fn workers() -> Vec<WorkerBuilder> {
    let worker = |name, kinds: &[&str]| {
        kinds.iter().fold(Worker::builder(name).slots(4), |worker, kind| worker.handle_kind(kind, erase(simulate)))
    };
    vec![
        worker("gpu-1", GPU_KINDS).label("model", "h100").label("vram", 80).devices("gpu", ["0", "1"]),
        worker("gpu-2", GPU_KINDS).label("model", "h100").label("vram", 80).devices("gpu", ["0", "1"]),
        worker("gpu-3", GPU_KINDS).label("model", "l4").label("vram", 24).devices("gpu", ["0"]),
        worker("ci-1", CI_KINDS).label("arch", "amd64").resource("cpu", 16).resource("memory", "64Gi"),
        worker("ci-2", CI_KINDS).label("arch", "arm64").resource("cpu", 4).resource("memory", "8Gi"),
        worker("web-1", WEB_KINDS).slots(8).label("zone", "a"),
        worker("web-2", WEB_KINDS).slots(8).label("zone", "b"),
        worker("web-3", WEB_KINDS).slots(8).label("zone", "b").label("spot", true),
    ]
}

pub(super) struct Fleet {
    tasks: JoinSet<crate::Result<()>>,
    shutdown: CancellationToken,
}

impl Fleet {
    pub(super) fn start(pool: &PgPool) -> Self {
        let (mut tasks, shutdown) = (JoinSet::new(), CancellationToken::new());
        for replica in 1..=REPLICAS {
            tasks.spawn(Scheduler::new(pool.clone()).name(format!("replica-{replica}")).run(shutdown.clone()));
        }
        for worker in workers() {
            tasks.spawn(worker.run(pool.clone(), shutdown.clone()));
        }
        Self { tasks, shutdown }
    }

    /// The number of workers.
    pub(super) fn size(&self) -> usize {
        self.tasks.len() - REPLICAS
    }

    /// Waits for a scheduler or worker to end, which none should until it is stopped.
    pub(super) async fn failure(&mut self) -> anyhow::Error {
        match self.tasks.join_next().await {
            Some(Ok(Err(error))) => error.into(),
            Some(Err(panic)) => panic.into(),
            _ => anyhow!("a scheduler or worker of the demo ended early"),
        }
    }

    pub(super) async fn stop(mut self) {
        self.shutdown.cancel();
        while self.tasks.join_next().await.is_some() {}
    }
}
