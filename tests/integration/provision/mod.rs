//! Provisioners. `stub` is a back end that a test plays itself; the other back ends run for real.

mod embedded;
mod failures;
mod manual;
mod process;
mod sizing;
mod stopping;
pub mod stub;

use crate::support::{Db, KIND, Program, Value, eventually_eq, json};

/// `slotwise provision`, with these flags for workers of the usual kind. The caller adds `-- COMMAND`.
fn provision(db: &Db, flags: &str) -> Program {
    db.slotwise(&["provision", "--kind", KIND]).args(flags.split_whitespace())
}

pub async fn ten_jobs(db: &Db) -> Vec<i64> {
    db.enqueue_many(vec![json!({}); 10]).await
}

pub async fn workers_ever(db: &Db) -> Value {
    db.value("select count(*) from slotwise.workers").await
}

async fn live_workers(db: &Db) -> Value {
    db.value("select count(*) from slotwise.workers where status <> 'offline'").await
}

/// Waits until no worker is left, nor any record that would be kept for ever.
pub async fn back_to_zero(db: &Db) {
    let left = "select (select count(*) from slotwise.workers where status <> 'offline') as live,
        (select count(*) from slotwise.fleet_worker) as enrolled,
        (select count(*) from slotwise.worker_name where drained or worker is null) as names";
    eventually_eq(async || db.row(left).await, json!({"live": 0, "enrolled": 0, "names": 0})).await;
}
