//! Workers as tasks of the application.

use std::collections::BTreeMap;

use async_trait::async_trait;
use sqlx::PgPool;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Error, WorkerBuilder,
    provision::{Failure, Instance, Provisioner, Reach, Stop},
};

/// Runs copies of one worker inside this process. They end when it is dropped.
#[derive(Debug)]
pub struct Embedded {
    pool: PgPool,
    worker: WorkerBuilder,
    tasks: BTreeMap<String, Task>,
}

#[derive(Debug)]
struct Task {
    running: JoinHandle<crate::Result<()>>,
    ending: Option<Failure>,
    shutdown: CancellationToken,
    /// Forces the shutdown when it is dropped.
    force: Option<DropGuard>,
}

impl Embedded {
    /// Each worker is a clone of `worker`, under a name of its own.
    pub fn new(pool: PgPool, worker: WorkerBuilder) -> Self {
        Self { pool, worker, tasks: BTreeMap::new() }
    }
}

#[async_trait]
impl Provisioner for Embedded {
    fn reach(&self) -> Reach {
        Reach::Own
    }

    async fn start(&mut self, _fleet: &str, name: &str) -> Result<(), Failure> {
        let (shutdown, force) = (CancellationToken::new(), CancellationToken::new());
        let worker = self.worker.clone().name(name).force_shutdown_on(force.clone());
        let running = tokio::spawn(worker.run(self.pool.clone(), shutdown.clone()));
        self.tasks.insert(name.to_owned(), Task { running, ending: None, shutdown, force: Some(force.drop_guard()) });
        Ok(())
    }

    async fn list(&mut self, _fleet: &str) -> Result<Vec<Instance>, Failure> {
        let mut instances = Vec::new();
        for (name, task) in &mut self.tasks {
            if task.ending.is_none() && task.running.is_finished() {
                task.ending = Some((&mut task.running).await.map_or_else(Failure::transient, ending));
            }
            instances.push(task.ending.clone().map_or_else(|| Instance::alive(name), |why| Instance::ended(name, why)));
        }
        Ok(instances)
    }

    async fn stop(&mut self, name: &str, how: Stop) -> Result<(), Failure> {
        match (self.tasks.get_mut(name), how) {
            (Some(task), Stop::Graceful) => task.shutdown.cancel(),
            (Some(task), Stop::Forced) if task.ending.is_none() => task.force = None,
            _ => drop(self.tasks.remove(name)),
        }
        Ok(())
    }
}

fn ending(outcome: crate::Result<()>) -> Failure {
    match outcome {
        Ok(()) => Failure::transient("it shut down"),
        Err(error @ (Error::InvalidArgument(_) | Error::PermissionDenied(_))) => Failure::permanent(error),
        Err(error) => Failure::transient(error),
    }
}
