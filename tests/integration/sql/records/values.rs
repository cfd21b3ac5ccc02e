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
async fn a_checkpoint_needs_a_name() {
    let db = Db::new().await;
    running(&db, json!({})).await;
    let nameless = "select slotwise.save_checkpoint(worker, id, '', '1') from slotwise.assignment";
    db.refuses(nameless).await.is(BAD_ARGUMENT, "name");
}
