//! The demo's schedulers and workers, all in its own process.

use std::time::Duration;

use anyhow::anyhow;
use sqlx::PgPool;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{
    scenes::{batch, preemption, service},
    simulation::simulate,
};
use crate::{Scheduler, Worker, WorkerBuilder, worker::attempts::handler::erase};

pub(super) const REPLICAS: usize = 3;

/// How long a job that is told to stop has to save its work.
const KILL_AFTER: Duration = Duration::from_secs(20);

pub(super) fn workers() -> Vec<WorkerBuilder> {
    vec![
        gpu("gpu-1", "h100", 80, &["0", "1"]),
        gpu("gpu-2", "h100", 80, &["0", "1"]),
        gpu("gpu-3", "l4", 24, &["0"]),
        ci("ci-1").label("arch", "amd64").resource("cpu", 16).resource("memory", "64Gi"),
        ci("ci-2").label("arch", "arm64").resource("cpu", 4).resource("memory", "8Gi"),
        web("web-1").label("zone", "a"),
        web("web-2").label("zone", "b"),
        web("web-3").label("zone", "b").label("spot", true),
    ]
}

fn gpu(name: &str, model: &str, vram: i32, units: &[&str]) -> WorkerBuilder {
    simulating(name, &["train", "embed", "transcribe", "warm-cache"])
        .slots(8)
        .label("model", model)
        .label("vram", vram)
        .devices("gpu", units.iter().copied())
        .device_memory("gpu", [format!("{vram}Gi")])
        .handle(preemption::fine_tune)
        .handle(service::serve)
}

fn ci(name: &str) -> WorkerBuilder {
    simulating(name, &["build", "test", "deploy"]).slots(4)
}

fn web(name: &str) -> WorkerBuilder {
    simulating(name, &["checkout", "invoice", "thumbnail"]).slots(8).handle(batch::count_primes).handle(batch::add_up)
}

fn simulating(name: &str, kinds: &[&str]) -> WorkerBuilder {
    let worker = Worker::builder(name).address(name).grace_period(Duration::ZERO).kill_after(KILL_AFTER);
    kinds.iter().fold(worker, |worker, kind| worker.handle_kind(kind, erase(simulate)))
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

    /// Waits for a scheduler or worker to end, which none should until it is stopped.
    pub(super) async fn failure(&mut self) -> anyhow::Error {
        match self.tasks.join_next().await {
            Some(Ok(Err(error))) => error.into(),
            Some(Err(panic)) => panic.into(),
            _ => anyhow!("a scheduler or worker of the demo ended early"),
        }
    }

    pub(super) async fn stop(&mut self) {
        self.shutdown.cancel();
        while self.tasks.join_next().await.is_some() {}
    }
}
