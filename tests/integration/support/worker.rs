//! A worker that the test plays itself, through the SQL protocol.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Sql, Value, json, merged};

const PULSE: Duration = Duration::from_millis(200);

pub struct SqlWorker {
    /// The uuid.
    pub id: Value,
    sql: Sql,
    silence: CancellationToken,
    pulse: tokio::sync::Mutex<Option<tokio::task::JoinHandle<()>>>,
}

impl SqlWorker {
    pub(super) async fn register(sql: Sql, arguments: Value) -> Self {
        let id = sql.call("register_worker", arguments).await;
        let silence = CancellationToken::new();
        let pulse = tokio::spawn(beat(
            sql.clone(),
            format!("select slotwise.heartbeat('{}')", id.as_str().unwrap()),
            silence.clone(),
        ));
        Self { id, sql, silence, pulse: Some(pulse).into() }
    }

    /// Stops the background heartbeats, as a crash would.
    pub async fn go_silent(&self) {
        self.silence.cancel();
        if let Some(pulse) = self.pulse.lock().await.take() {
            pulse.await.unwrap();
        }
    }

    /// Calls a function with this worker as its argument `worker`.
    pub async fn call(&self, function: &str, arguments: Value) -> Value {
        self.sql.call(function, merged(json!({"worker": self.id}), arguments)).await
    }

    pub async fn heartbeat(&self) -> Value {
        self.call("heartbeat", json!({})).await
    }

    /// The rows of `receive`, by job and member.
    pub async fn held(&self) -> Vec<Value> {
        let mut held = self.sql.call_rows("receive", json!({"worker": self.id, "max_count": 100_000})).await;
        held.sort_by_key(|row| (row["job_id"].as_i64(), row["member"].as_i64()));
        held
    }

    /// The row of `receive`, when there should be exactly one.
    pub async fn only_held(&self) -> Value {
        let mut held = self.held().await;
        assert_eq!(held.len(), 1, "the worker holds {held:?}");
        held.remove(0)
    }

    pub async fn held_jobs(&self) -> Vec<i64> {
        self.held().await.iter().map(job_id).collect()
    }

    /// Calls `complete`, `fail` or `release` for a row of `held`, and says whether the report was accepted.
    pub async fn report(&self, function: &str, held: &Value, arguments: Value) -> bool {
        self.call(function, merged(json!({"assignment": held["assignment"]}), arguments)).await == true
    }

    pub async fn complete(&self, held: &Value) -> bool {
        self.report("complete", held, json!({})).await
    }

    pub async fn fail(&self, held: &Value, error: &str) -> bool {
        self.report("fail", held, json!({"error": error})).await
    }

    /// Completes all that it holds, and returns the ids of those jobs.
    pub async fn complete_all(&self) -> Vec<i64> {
        let held = self.held().await;
        for row in &held {
            assert!(self.complete(row).await, "the completion of {row} was refused");
        }
        held.iter().map(job_id).collect()
    }

    /// Its row of the view `workers`.
    pub async fn row(&self) -> Value {
        self.sql.row(format!("select * from slotwise.workers where id = '{}'", self.id.as_str().unwrap())).await
    }
}

fn job_id(held: &Value) -> i64 {
    held["job_id"].as_i64().unwrap()
}

async fn beat(sql: Sql, heartbeat: String, silence: CancellationToken) {
    while silence.run_until_cancelled(tokio::time::sleep(PULSE)).await.is_some() {
        // Like a real worker, it outlasts an outage.
        let _ = sql.try_execute(&heartbeat).await;
    }
}
