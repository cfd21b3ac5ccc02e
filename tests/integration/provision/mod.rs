//! Provisioners. `stub` is a back end that a test plays itself; the other back ends run for real.

mod embedded;
mod failures;
mod manual;
mod process;
mod sizing;
mod stopping;
mod stub;

use std::{fs, path::PathBuf};

use tempfile::TempDir;

use crate::support::{Db, KIND, Program, Value, eventually_eq, json};

/// `slotwise provision`, with these flags for workers of the usual kind. The caller adds `-- COMMAND`.
fn provision(db: &Db, flags: &str) -> Program {
    db.slotwise(&["provision", "--kind", KIND]).args(flags.split_whitespace())
}

/// Holds each job until it is opened, and records every run.
pub struct Gate(TempDir);

impl Gate {
    pub fn closed() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn command(&self) -> [&str; 5] {
        let script = r#"echo "$SLOTWISE_JOB_ID" >> "$0/runs"; until [ -e "$0/open" ]; do sleep 0.1; done"#;
        ["--", "sh", "-c", script, self.0.path().to_str().unwrap()]
    }

    pub fn open(&self) {
        fs::write(self.file("open"), "").unwrap();
    }

    pub fn runs(&self) -> Vec<i64> {
        let runs = fs::read_to_string(self.file("runs")).unwrap_or_default();
        let mut runs: Vec<_> = runs.lines().map(|id| id.parse().unwrap()).collect();
        runs.sort_unstable();
        runs
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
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
