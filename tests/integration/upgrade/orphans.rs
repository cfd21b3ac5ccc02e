//! Children whose parent the previous release removed.

use super::*;

#[tokio::test]
async fn a_job_whose_parent_is_gone_does_not_run_without_its_result() {
    let db = previous_db().await;
    let round = async || previous(&db.url, &["scheduler", "--once"]).succeeds().await;
    db.call("configure_queue", json!({"queue": "parents", "failed_retention": "0"})).await;
    let parent = db.enqueue(json!({"queue": "parents"})).await;
    let children = db.enqueue_many(vec![json!({"depends_on": [parent]}); 3]).await;
    let [running, queued, cancelled] = children.try_into().unwrap();
    db.call("cancel_jobs", json!({})).await;
    round().await;
    for child in [running, queued] {
        assert_eq!(db.call("retry", json!({"job_id": child})).await, true);
    }
    let worker = db.worker("a", json!({})).await;
    round().await;
    assert_eq!(worker.held_jobs().await, [running]);
    let sound = db.enqueue(json!({"depends_on": [running]})).await;

    db.run(&["migrate"]).await;
    let cause = format!("job {parent}, which it depends on, was removed by retention");
    db.refuses_call("parent_results", json!({"job_id": running})).await.is("P0002", &cause);
    let job = db.job(queued).await;
    assert_eq!(json!([job["state"], job["error"], db.state(sound).await]), json!(["cancelled", cause, "blocked"]));
    assert_eq!(db.call("retry_jobs", json!({})).await, 0);
    assert!(db.slotwise(&["retry", &cancelled.to_string()]).fails().await.contains(&cause));
}
