//! Starts schedulers and workers, and waits until the database knows them.

use super::{Db, Process, Program, Value, eventually};

/// Starts `slotwise scheduler` under a name of its own, and waits until it has checked in.
pub async fn start_replica(db: &Db, scheduler: Program) -> Process {
    let name = uuid::Uuid::new_v4().to_string();
    let replica = scheduler.args(["--name", &name]).spawn();
    let listed = format!("select name from slotwise.schedulers where name = '{name}'");
    eventually(async || !db.column(&listed).await.is_empty()).await;
    replica
}

/// A column of the view `workers`, or null for a name that never registered.
pub async fn worker_column(db: &Db, name: &str, column: &str) -> Value {
    db.value(format!("select (select {column} from slotwise.workers where name = '{name}')")).await
}

/// Starts a worker, and waits until it has registered as `name`.
pub async fn start_worker(db: &Db, name: &str, worker: Program) -> Process {
    let previous_life = worker_column(db, name, "id").await;
    let worker = worker.spawn();
    eventually(async || worker_column(db, name, "id").await != previous_life).await;
    worker
}
