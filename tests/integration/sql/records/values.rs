//! Progress and checkpoints.

use super::*;

#[tokio::test]
async fn the_latest_values_outlive_an_attempt_and_a_retry_by_hand() {
    let db = Db::new().await;
    let (job, worker, held) = running(&db, json!({})).await;
    for (name, value) in [("b", 1), ("a", 2), ("b", 3)] {
        assert!(worker.report("save_checkpoint", &held, json!({"name": name, "value": value})).await);
        assert!(worker.report("set_progress", &held, json!({"progress": value})).await);
    }
    let handler = db.begin().await;
    handler.call("save_checkpoint", by(&worker, &held, json!({"name": "a", "value": "undone"}))).await;
    handler.rollback().await;
    give_up(&worker).await;
    assert!(operate(&db, "retry", job).await);

    let saved = [json!({"name": "a", "value": 2}), json!({"name": "b", "value": 3})];
    assert_eq!(db.call_rows("checkpoints", json!({"job_id": job})).await, saved);
    assert_eq!(db.call("checkpoints", json!({"job_id": job, "name": "b"})).await, saved[1]);
    assert_eq!(db.job(job).await["progress"], 3);
}

#[tokio::test]
async fn a_value_past_its_limit_is_refused_by_name() {
    let db = Db::new().await;
    let (_, worker, held) = running(&db, json!({})).await;
    let string_of = |bytes: usize| format!("to_jsonb(repeat('x', {bytes} - 2))");
    for (call, sqlstate, naming) in [
        (format!("set_progress(worker, id, {})", string_of(8193)), PAST_A_LIMIT, "progress"),
        (format!("save_checkpoint(worker, id, 'model', {})", string_of((16 << 20) + 1)), PAST_A_LIMIT, "\"model\""),
        ("save_checkpoint(worker, id, '', '1')".into(), BAD_ARGUMENT, "name"),
        ("append_log(worker, id, repeat('x', 16777217))".into(), PAST_A_LIMIT, "text"),
    ] {
        db.refuses(format!("select slotwise.{call} from slotwise.assignment")).await.is(sqlstate, naming);
    }
    assert!(worker.report("set_progress", &held, json!({"progress": "x".repeat(8190)})).await);
}
