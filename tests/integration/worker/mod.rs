//! The Rust worker runtime.

mod context;
mod handlers;
mod outages;
mod reports;
mod shutdown;
mod starting;
mod stops;

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use slotwise::{CancellationToken, Context, Job, Worker, WorkerBuilder};
use tokio::{sync::Semaphore, task::JoinHandle};

use crate::support::*;

/// A job of the default kind, with any payload.
#[derive(Serialize, Deserialize)]
pub struct Task(pub Value);

impl Job for Task {
    const KIND: &str = KIND;
}

/// A worker named `w` that returns each payload.
pub fn echo() -> WorkerBuilder {
    Worker::builder("w").handle(|Task(payload), _| async { Ok(payload) })
}

/// A worker in this process, and a scheduler beside it.
struct Running {
    shutdown: CancellationToken,
    force: CancellationToken,
    task: JoinHandle<slotwise::Result<()>>,
    _scheduler: Process,
}

impl Running {
    async fn start(db: &Db, worker: WorkerBuilder) -> Self {
        Self::start_at(db, &db.url, worker).await
    }

    /// Waits until the worker has registered.
    async fn start_at(db: &Db, url: &str, worker: WorkerBuilder) -> Self {
        let (shutdown, force) = (CancellationToken::new(), CancellationToken::new());
        let pool = slotwise::connect(url).await.unwrap();
        let task = tokio::spawn(worker.force_shutdown_on(force.clone()).run(pool, shutdown.clone()));
        eventually_eq(async || db.value("select count(*) from slotwise.workers where name = 'w'").await, 1).await;
        Self { shutdown, force, task, _scheduler: db.spawn(&["scheduler"]) }
    }

    async fn ended(&mut self) -> slotwise::Result<()> {
        soon(&mut self.task).await.unwrap()
    }
}

/// Lets a test see which attempts have started, and decide when they end.
#[derive(Clone)]
struct Gate {
    started: Arc<Mutex<Vec<Context>>>,
    passes: Arc<Semaphore>,
}

impl Gate {
    fn new() -> Self {
        Self { started: Arc::default(), passes: Arc::new(Semaphore::new(0)) }
    }

    /// A worker named `w` whose handler waits at this gate, and ignores its token.
    fn worker(&self) -> WorkerBuilder {
        let gate = self.clone();
        Worker::builder("w").handle(move |_: Task, context| gate.clone().pass(context))
    }

    fn arrive(&self, context: &Context) {
        self.started.lock().unwrap().push(context.clone());
    }

    async fn pass(self, context: Context) -> anyhow::Result<()> {
        self.arrive(&context);
        self.passes.acquire().await?.forget();
        Ok(())
    }

    fn let_through(&self, attempts: usize) {
        self.passes.add_permits(attempts);
    }

    fn jobs(&self) -> Vec<i64> {
        self.started.lock().unwrap().iter().map(|context| context.job_id().into()).collect()
    }

    /// Waits until exactly `count` attempts have started, and returns the last.
    async fn started(&self, count: usize) -> Context {
        eventually_eq(async || self.jobs().len(), count).await;
        self.started.lock().unwrap()[count - 1].clone()
    }
}

/// Waits until the job has finished, and returns its row.
pub async fn finished(db: &Db, id: i64) -> Value {
    eventually(async || !db.job(id).await["finished_at"].is_null()).await;
    db.job(id).await
}

/// Waits until the job has finished, asserts how, and that its error contains `naming`.
pub async fn assert_fails(db: &Db, id: i64, naming: &str) -> Value {
    let job = finished(db, id).await;
    assert_eq!(job["state"], "failed", "{}", job["error"]);
    assert!(job["error"].as_str().unwrap().contains(naming), "wanted {naming:?} in {}", job["error"]);
    job
}

/// The name and the URL of a role with a worker's access and no more.
async fn worker_role(db: &Db) -> (String, String) {
    let (role, url) = db.role("worker").await;
    db.call("grant_access", json!({"role": role, "access": "worker"})).await;
    (role, url)
}

async fn worker_row(db: &Db) -> Value {
    db.row("select * from slotwise.workers where name = 'w'").await
}

/// Waits until so many more heartbeats have been heard.
async fn heartbeats(db: &Db, count: usize) {
    for _ in 0..count {
        let last = worker_row(db).await["last_heartbeat"].take();
        eventually(async || worker_row(db).await["last_heartbeat"] != last).await;
    }
}

/// Evicts after 2 s of silence, and so asks for a heartbeat every two thirds of a second.
async fn evict_quickly(db: &Db) {
    db.call("configure_pool", json!({"pool": "default", "unhealthy_after": "2s", "evict_after": "2s"})).await;
}
