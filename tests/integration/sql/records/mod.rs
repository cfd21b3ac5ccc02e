//! What a running job records: logs, progress, checkpoints and how it ended.

mod endings;
mod fence;
mod logs;
mod values;

use super::*;

/// One job with these arguments, running on a worker: its id, the worker and the assignment.
async fn running(db: &Db, arguments: Value) -> (i64, SqlWorker, Value) {
    let worker = db.worker("a", json!({"slots": 4})).await;
    let job = db.enqueue(eager(arguments)).await;
    db.round().await;
    let held = worker.held().await.remove(0);
    (job, worker, held)
}

/// The arguments of a writer or a report, for a connection other than the worker's.
fn by(worker: &SqlWorker, held: &Value, arguments: Value) -> Value {
    merged(json!({"worker": worker.id, "assignment": held["assignment"]}), arguments)
}

async fn log(worker: &SqlWorker, held: &Value, text: &str) {
    assert!(worker.report("append_log", held, json!({"text": text})).await);
}

/// All the text that `logs` gives for these arguments.
pub(super) async fn log_of(sql: &Sql, arguments: Value) -> String {
    sql.call_rows("logs", arguments).await.iter().map(|chunk| chunk["text"].as_str().unwrap()).collect()
}

/// `stored` must be a start and an end of `written` that nearly fill the limit, around an exact count of the rest.
#[track_caller]
pub(super) fn assert_is_excerpt(stored: &str, written: &str, limit: usize) {
    let (start, rest) = stored.split_once("\n[slotwise: ").expect("a note");
    let (missing, rest) = rest.split_once(" bytes").unwrap();
    let (_, end) = rest.split_once("]\n").unwrap();
    assert!(written.starts_with(start) && written.ends_with(end), "{stored}");
    assert_eq!(start.len() + missing.parse::<usize>().unwrap() + end.len(), written.len());
    assert!([start, end].iter().all(|part| (limit / 3..=limit.div_ceil(2)).contains(&part.len())), "{stored}");
}
