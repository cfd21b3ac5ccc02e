//! Results and errors that are hard to store, and payloads that are hard to hold.

use anyhow::bail;
use serde_json::value::RawValue;

use super::*;

const MIB: usize = 1 << 20;

async fn awkward(Task(sort): Task, _: Context) -> anyhow::Result<Box<RawValue>> {
    let json = match sort.as_str().unwrap() {
        "nul result" => r#""a\u0000b""#.to_owned(),
        "deep result" => "[".repeat(200_000) + &"]".repeat(200_000),
        "large result" => json!("x".repeat(17 * MIB)).to_string(),
        // Short as it is sent, and over the limit as Postgres prints it.
        "swelling result" => format!("[{}]", ["1e100000"; 200].join(",")),
        "nul error" => bail!("a\0b"),
        "large error" => bail!("{}", "é".repeat(2 * MIB)),
        _ => sort.to_string(),
    };
    Ok(RawValue::from_string(json)?)
}

#[tokio::test]
async fn text_that_postgres_refuses_ends_its_job_and_spares_the_list() {
    let db = Db::new().await;
    let mut ids = Vec::new();
    for sort in ["nul result", "deep result", "large result", "swelling result", "nul error", "large error"] {
        db.enqueue_many(vec![json!({"payload": "plain"}); 20]).await;
        let max_attempts = if sort.ends_with("error") { 1 } else { 20 };
        ids.push(db.enqueue(json!({"payload": sort, "max_attempts": max_attempts})).await);
    }
    let _running = RunningWorker::start(&db, Worker::builder("w").slots(200).handle(awkward)).await;

    for (id, naming) in ids.iter().zip(["Unicode", "depth", "16 MiB", "16 MiB", "a\u{fffd}b", "ééé"]) {
        let job = assert_fails(&db, *id, naming).await;
        assert!(job["attempt"] == 1 && job["error"].as_str().unwrap().len() <= 16 * 1024);
    }
    let plain = r#"select count(*) from slotwise.jobs where result = '"plain"' and attempt = 1"#;
    eventually_eq(async || db.value(plain).await, 120).await;
}

#[tokio::test]
async fn a_locked_assignment_holds_up_no_other_report() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().slots(30)).await;
    db.enqueue_many(vec![json!({}); 30]).await;
    let locked = handlers.started(30).await;
    let transaction = db.begin().await;
    let assignment = json!({"worker": worker_row(&db).await["id"], "assignment": locked.assignment_id()});
    assert_eq!(transaction.call("complete", assignment).await, true);

    handlers.let_finish(31);
    db.enqueue(json!({})).await;
    eventually_eq(async || db.count("completed").await, 30).await;
    transaction.rollback().await;
    eventually_eq(async || db.outcomes(locked.job_id().into()).await, ["completed"]).await;
}

#[tokio::test]
async fn payloads_beyond_what_a_worker_holds_in_memory_all_run_once() {
    for poll_only in [false, true] {
        let (db, handlers) = (Db::new().await, ControlledHandlers::new());
        let enqueue =
            format!("select slotwise.enqueue('{KIND}', to_jsonb(repeat('x', 8 << 20))) from generate_series(1, 10)");
        let ids = db.column(enqueue).await;
        handlers.let_finish(100);
        let _running = RunningWorker::start(&db, handlers.worker().prefetch(100).poll_only(poll_only)).await;
        eventually_eq(async || db.count("completed").await, 10).await;
        assert_eq!(ids, handlers.jobs());
    }
}
