//! `slotwise run`, `logs`, `wait`, `batch` and `drain --wait`.

mod array;
mod batch;
mod logs;
mod run;
mod wait;

use crate::support::*;

async fn write_log(worker: &SqlWorker, held: &Value, text: &str) {
    assert!(worker.report("append_log", held, json!({"text": text})).await);
}

async fn prints(process: &Process, text: &str) {
    eventually_eq(async || process.stdout(), text).await;
}

#[track_caller]
fn assert_exits(finished: &Finished, code: i32, saying: &str) {
    assert!(finished.status.code() == Some(code) && finished.stderr.contains(saying), "{finished:?}");
}
