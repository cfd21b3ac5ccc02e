//! A worker that lets its jobs take longer to stop than its pool does.

use super::*;

#[tokio::test]
async fn a_kill_after_over_the_stop_timeout_is_named_until_the_pool_allows_for_it() {
    let db = Db::new().await;
    let _scheduler = scheduler(&db).await;
    let _others = [db.worker("silent", json!({})).await, db.worker("quick", json!({"kill_after": "60s"})).await];
    let pool = format!("--pool={AWKWARD}");
    let _slow = db.spawn(&["worker", "--name", "slow", &pool, "--kind", KIND, "--kill-after", "5m", "--", "true"]);
    let detail = problem(&db, "short_stop_timeout").await;
    assert_says(&detail, &["slow", "00:05:00", "stop_timeout", "00:01:00"]);
    let slowest = "select count(*) from slotwise.workers where name = 'slow' and kill_after = '5 minutes'";
    assert_eq!(db.value(slowest).await, 1);
    apply(&db, &detail).await;
    becomes_healthy(&db).await;
}
