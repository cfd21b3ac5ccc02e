//! Attempts that the previous release opened.

use super::*;

#[tokio::test]
async fn a_job_that_runs_through_the_upgrade_is_counted_from_its_start() {
    let db = previous_db().await;
    let worker = db.worker("a", json!({"slots": 2, "resources": {"gpu": 2}})).await;
    db.enqueue_many([json!({"resources": {"gpu": 2}}), json!({})]).await;
    previous(&db.url, &["scheduler", "--once"]).succeeds().await;
    db.run(&["migrate"]).await;
    assert_eq!(worker.complete_all().await.len(), 2);
    let held = "select 2 * extract(epoch from finished_at - assigned_at) from slotwise.attempts where job_id = 1";
    assert_eq!(db.value(format!("select sum(seconds) = ({held}) from slotwise.usage")).await, true);
}
