//! Maxima, guarantees and preemption.

mod commits;
mod grounds;
mod quotas;
mod settings;
mod victims;

use super::*;

/// A worker with more slots than any test fills.
async fn gpu_worker(db: &Db, name: &str, gpus: u32) -> SqlWorker {
    let units = Vec::from_iter((0..gpus).map(|unit| unit.to_string()));
    db.worker(name, json!({"slots": 50, "devices": {"gpu": units}})).await
}

/// These arguments of `enqueue`, for a job of `queue` that needs so many GPUs.
fn gpus(count: u32, queue: &str, arguments: Value) -> Value {
    merged(json!({"queue": queue, "resources": {"gpu": count}}), arguments)
}

/// Enqueues a job and runs a round.
async fn submit(db: &Db, job: Value) -> i64 {
    let id = db.enqueue(job).await;
    db.round().await;
    id
}

/// Pairs of a job that is told to stop and the job that it makes room for.
async fn preemptions(db: &Db) -> Vec<[i64; 2]> {
    let told = "select distinct array[job_id, preempted_by] from slotwise.attempts where stop = 'preempted' order by 1";
    serde_json::from_value(db.column(told).await.into()).unwrap()
}

async fn reason(db: &Db, job: i64) -> Value {
    db.explain(job).await["reason"].take()
}

/// A worker with one slot, the preemptible job with one attempt that runs there, and the urgent job that has stopped it.
async fn one_victim(db: &Db) -> (SqlWorker, i64, i64) {
    let worker = db.worker("a", json!({})).await;
    let victim = submit(db, json!({"preemptible": true, "max_attempts": 1, "timeout": "1 hour"})).await;
    let urgent = submit(db, json!({"priority": 1})).await;
    assert_eq!(preemptions(db).await, [[victim, urgent]]);
    (worker, victim, urgent)
}
