//! A worker in this process, and a scheduler beside it.

use slotwise::{CancellationToken, WorkerBuilder};
use tokio::task::JoinHandle;

use crate::support::{Db, Process, eventually_eq, soon};

pub struct RunningWorker {
    pub shutdown: CancellationToken,
    pub force: CancellationToken,
    pub task: JoinHandle<slotwise::Result<()>>,
    _scheduler: Process,
}

impl RunningWorker {
    pub async fn start(db: &Db, worker: WorkerBuilder) -> Self {
        Self::start_at(db, &db.url, worker).await
    }

    /// Waits until the worker has registered.
    pub async fn start_at(db: &Db, url: &str, worker: WorkerBuilder) -> Self {
        let (shutdown, force) = (CancellationToken::new(), CancellationToken::new());
        let pool = slotwise::connect(url).await.unwrap();
        let task = tokio::spawn(worker.force_shutdown_on(force.clone()).run(pool, shutdown.clone()));
        eventually_eq(async || db.value("select count(*) from slotwise.workers where name = 'w'").await, 1).await;
        Self { shutdown, force, task, _scheduler: db.spawn(&["scheduler"]) }
    }

    pub async fn ended(&mut self) -> slotwise::Result<()> {
        soon(&mut self.task).await.unwrap()
    }
}
