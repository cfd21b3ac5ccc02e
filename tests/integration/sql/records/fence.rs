//! Only the holder of an open assignment writes.

use super::*;

fn writes() -> [(&'static str, Value); 3] {
    [
        ("append_log", json!({"text": "line"})),
        ("set_progress", json!({"progress": 1})),
        ("save_checkpoint", json!({"name": "step", "value": 1})),
    ]
}

async fn records(db: &Db) -> Value {
    db.value("select count(*) from slotwise._job_record").await
}

#[tokio::test]
async fn a_stranger_and_an_attempt_that_has_ended_store_nothing() {
    let db = Db::new().await;
    let (_, worker, first) = running(&db, json!({})).await;
    worker.fail(&first, "again").await;
    db.round().await;
    let (second, stranger) = (worker.only_held().await, db.worker("b", json!({})).await);
    for (writer, arguments) in writes() {
        assert!(!worker.report(writer, &first, arguments.clone()).await, "{writer}");
        assert!(!stranger.report(writer, &second, arguments.clone()).await, "{writer}");
        assert!(!worker.report(writer, &json!({}), arguments).await, "{writer}");
    }
    assert_eq!(records(&db).await, 0);
}

#[tokio::test]
async fn a_writer_that_races_a_report_stores_nothing_once_that_commits() {
    for (writer, arguments) in writes() {
        let db = Db::new().await;
        let (_, worker, held) = running(&db, json!({})).await;
        let handler = db.begin().await;
        handler.call("complete", by(&worker, &held, json!({}))).await;
        let (stored, ()) = tokio::join!(worker.report(writer, &held, arguments), async {
            someone_waits(&db).await;
            handler.commit().await;
        });
        assert_eq!((stored, records(&db).await), (false, json!(0)), "{writer}");
    }
}

#[tokio::test]
async fn an_open_write_puts_off_only_the_end_of_its_own_attempt() {
    let db = Db::new().await;
    let (job, worker, held) = running(&db, json!({"timeout": "1 ms"})).await;
    let handler = db.begin().await;
    for (writer, arguments) in writes() {
        assert_eq!(handler.call(writer, by(&worker, &held, arguments)).await, true);
    }
    let other = db.enqueue(json!({})).await;
    db.round().await;
    assert_eq!(worker.heartbeat().await["stop"], json!([held["assignment"]]));
    assert!(worker.complete(&worker.held().await[1]).await);
    db.call("evict_worker", json!({"name": "a"})).await;
    let successor = db.worker("b", json!({})).await;
    db.round().await;
    assert_eq!(states(&db, &[job, other]).await, ["running", "completed"]);
    assert_eq!(successor.held_jobs().await, NO_JOBS);

    handler.commit().await;
    db.round().await;
    assert_eq!(successor.held_jobs().await, [job]);
    assert_eq!(db.call("checkpoints", json!({"job_id": job})).await, json!({"name": "step", "value": 1}));
}

#[tokio::test]
async fn a_snapshot_from_before_an_attempt_began_or_ended_must_try_again() {
    let db = Db::new().await;
    let snapshot = async || {
        let caller = db.connect().await;
        caller.execute("begin isolation level repeatable read; select 1; savepoint before").await;
        caller
    };
    let too_early = snapshot().await;
    let (_, worker, held) = running(&db, json!({})).await;
    let assert_must_try_again = async |caller: Sql| {
        for (writer, arguments) in writes() {
            caller.refuses_call(writer, by(&worker, &held, arguments)).await.is("40001", "");
            caller.execute("rollback to before").await;
        }
    };
    assert_must_try_again(too_early).await;
    let too_late = snapshot().await;
    worker.complete(&held).await;
    assert_must_try_again(too_late).await;
    assert_eq!(snapshot().await.call("append_log", by(&worker, &held, json!({"text": "line"}))).await, false);
}
