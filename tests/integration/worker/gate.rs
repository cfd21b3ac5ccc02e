//! Lets a test see which attempts have started, and decide when they end.

use std::sync::{Arc, Mutex};

use slotwise::{Context, Worker, WorkerBuilder};
use tokio::sync::Semaphore;

use super::Task;
use crate::support::eventually_eq;

#[derive(Clone)]
pub struct Gate {
    started: Arc<Mutex<Vec<Context>>>,
    passes: Arc<Semaphore>,
}

impl Gate {
    pub fn new() -> Self {
        Self { started: Arc::default(), passes: Arc::new(Semaphore::new(0)) }
    }

    /// A worker named `w` whose handler waits at this gate, and ignores its token.
    pub fn worker(&self) -> WorkerBuilder {
        let gate = self.clone();
        Worker::builder("w").handle(move |_: Task, context| gate.clone().pass(context))
    }

    pub fn arrive(&self, context: &Context) {
        self.started.lock().unwrap().push(context.clone());
    }

    async fn pass(self, context: Context) -> anyhow::Result<()> {
        self.arrive(&context);
        self.passes.acquire().await?.forget();
        Ok(())
    }

    pub fn let_through(&self, attempts: usize) {
        self.passes.add_permits(attempts);
    }

    pub fn jobs(&self) -> Vec<i64> {
        self.started.lock().unwrap().iter().map(|context| context.job_id().into()).collect()
    }

    /// Waits until exactly `count` attempts have started, and returns the last.
    pub async fn started(&self, count: usize) -> Context {
        eventually_eq(async || self.jobs().len(), count).await;
        self.started.lock().unwrap()[count - 1].clone()
    }
}
