//! Brings about the moments at which a fault does the most harm.

use super::{
    fleet::Fleet,
    script::job,
    setup::{CPUS, GPUS},
    workers::WORKERS,
};
use crate::support::{Db, Signal, Value, eventually, json, soon};

/// How the name of the function that commits a plan begins, in both releases.
const COMMIT: &str = "slotwise._commit_";

/// Starts a job that takes half of the worker's cpus, on that worker if it has room.
pub async fn start_job_on(fleet: &Fleet<'_>, worker: usize, millis: u64) -> i64 {
    let worker = &WORKERS[worker];
    // A Python worker would first start a process for the GPU.
    let gpus = if worker.runtime.is_python() { 0 } else { GPUS.len() / 2 };
    let options = json!({
        "resources": {"cpu": CPUS / 2, "gpu": gpus}, "priority": 2, "sticky_worker": worker.name, "sticky_wait": "300 ms",
    });
    let position = fleet.journal.position();
    let id = fleet.db.enqueue(job(json!({"millis": millis}), options)).await;
    eventually(async || fleet.journal.has_start_of(id, position)).await;
    id
}

/// Waits until a job has ended, or runs on another worker.
pub async fn await_move(db: &Db, job: i64, worker: &str) {
    let has_moved =
        format!("select finished_at is not null or worker <> '{worker}' from slotwise.jobs where id = {job}");
    eventually(async || db.value(&has_moved).await == true).await;
}

/// Keeps the GPUs full of borrowers, and has their owner ask for some, until one of those borrowers has given way.
pub async fn cause_reclaim(db: &Db) {
    let gpu_job = |queue: &str, millis: u64| {
        job(json!({"millis": millis}), json!({"queue": queue, "resources": {"gpu": 1}, "requires": "sdk!=python"}))
    };
    let borrow = async || db.enqueue_many(vec![gpu_job("borrower", 700); 6]).await;
    let mut borrowers = borrow().await;
    eventually(async || {
        let busy = "select name from slotwise.queues where queued > 0 or name = 'owner' and running > 0";
        let busy = db.column(busy).await;
        if !busy.contains(&json!("borrower")) {
            borrowers.extend(borrow().await);
        } else if !busy.contains(&json!("owner")) {
            db.enqueue(gpu_job("owner", 0)).await;
        }
        let preempted = format!("job_id = any (array{borrowers:?}::bigint[]) and outcome = 'preempted'");
        let queue = "(select queue from slotwise.jobs where id = preempted_by)";
        db.column(format!("select {queue} from slotwise.attempts where {preempted}")).await.contains(&json!("owner"))
    })
    .await;
}

/// One more replica plans a job while the others are frozen. Its plan is held up on the way, until they have given the
/// job's concurrency key to a rival.
pub async fn deliver_outdated_plan(fleet: &Fleet<'_>) {
    let db = fleet.db;
    let contender = |priority: i32, millis: u64| -> Value {
        job(json!({"millis": millis}), json!({"concurrency_key": "contested", "priority": priority}))
    };
    let has_started = async |id: i64| !db.outcomes(id).await.is_empty();

    fleet.signal_replicas(Signal::SIGSTOP);
    let planned = db.enqueue(contender(3, 0)).await;
    let commit = fleet.proxy.hold_up(COMMIT);
    let _late = fleet.scheduler(&fleet.proxy.url).spawn();
    soon(commit.arrived.cancelled()).await;

    let rival = db.enqueue(contender(4, 400)).await;
    fleet.signal_replicas(Signal::SIGCONT);
    eventually(async || has_started(rival).await).await;
    commit.release.cancel();
    eventually(async || has_started(planned).await).await;
}
