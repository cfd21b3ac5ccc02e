//! Lets a test see which attempts have started, and decide when they end.

use std::sync::{Arc, Mutex};

use slotwise::{Context, Worker, WorkerBuilder};
use tokio::sync::Semaphore;

use super::task::Task;
use crate::support::eventually_eq;

#[derive(Clone)]
pub struct ControlledHandlers {
    started: Arc<Mutex<Vec<Context>>>,
    permits: Arc<Semaphore>,
}

impl ControlledHandlers {
    pub fn new() -> Self {
        Self { started: Arc::default(), permits: Arc::new(Semaphore::new(0)) }
    }

    /// A worker named `w` whose handler waits for [`Self::let_finish`], and ignores its token.
    pub fn worker(&self) -> WorkerBuilder {
        let handlers = self.clone();
        Worker::builder("w").handle(move |_: Task, context| handlers.clone().wait_for_permit(context))
    }

    pub fn note_start(&self, context: &Context) {
        self.started.lock().unwrap().push(context.clone());
    }

    async fn wait_for_permit(self, context: Context) -> anyhow::Result<()> {
        self.note_start(&context);
        self.permits.acquire().await?.forget();
        Ok(())
    }

    pub fn let_finish(&self, attempts: usize) {
        self.permits.add_permits(attempts);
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
