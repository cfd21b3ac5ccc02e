//! The Rust worker runtime.

mod batches;
mod checkpoints;
mod context;
mod controlled_handlers;
mod handlers;
mod logs;
mod outages;
mod prefetch;
mod progress;
mod reports;
mod running;
mod shutdown;
mod starting;
mod stop_reasons;
mod stops;
mod task;
#[cfg(feature = "opentelemetry")]
mod traces;

use slotwise::{CancellationToken, Context, Worker, WorkerBuilder};

pub use self::task::Task;
use self::{controlled_handlers::ControlledHandlers, running::RunningWorker};
use crate::support::*;

/// A worker named `w` that returns each payload.
pub fn echo() -> WorkerBuilder {
    Worker::builder("w").handle(|Task(payload), _| async { Ok(payload) })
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

pub async fn log_of(db: &Db, job: i64) -> String {
    let whole =
        format!("select coalesce(string_agg(text, '' order by chunk), '') from slotwise.logs({job}, 0, 100000)");
    db.value(whole).await.as_str().unwrap().to_owned()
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
