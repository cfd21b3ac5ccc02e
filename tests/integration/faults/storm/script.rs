//! What the jobs of a storm tell their handlers to do.

use serde::{Deserialize, Serialize};

use crate::support::{KIND, Value, json, merged};

/// A payload.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    pub serial: usize,
    /// How long the work takes, or each step, or a copy's start. Afterwards the handler records who it is.
    pub millis: u64,
    /// So many attempts fail first. In a gang only member 0 does.
    pub failures: u32,
    pub doomed: bool,
    /// Each is saved in a checkpoint, as `ATTEMPT/MEMBER/STEP`. An attempt that is to fail takes one.
    pub steps: usize,
    /// Says that its copy is up, at the address `JOB/PROCESS`, and waits to be stopped.
    pub serves: bool,
    /// Adds the job to the table `ledger`, and completes it in the same transaction.
    pub in_transaction: bool,
    /// That transaction also adds the next of so many jobs to its batch.
    pub discovers: u32,
    /// Comes from the editor, whose jobs pass their keys on.
    pub is_edit: bool,
}

/// The arguments of `enqueue` for a job that outlasts every fault, on a worker that can act its script.
pub fn job(script: Value, options: Value) -> Value {
    let Script { doomed, steps, in_transaction, .. } = Script::deserialize(&script).unwrap();
    // A command cannot give up.
    let max_attempts = if doomed { 2 } else { 1000 };
    let retries = json!({"max_attempts": max_attempts, "retry_delay": "20 ms", "retry_max_delay": "200 ms"});
    let mut job = merged(merged(json!({"kind": KIND, "payload": script}), retries), options);
    if steps > 0 || in_transaction {
        job["requires"] = json!(job["requires"].as_str().map_or("sdk".into(), |others| format!("sdk, {others}")));
    }
    job
}
