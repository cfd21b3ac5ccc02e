//! Jobs that wait for others.

use super::*;

#[tokio::test]
async fn a_job_runs_once_all_its_parents_have_completed_and_can_read_their_results() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 300})).await;
    let parents = db.enqueue_many(vec![json!({}); 300]).await;
    let child = db.enqueue(json!({"depends_on": ([&parents[..], &parents[..5]].concat())})).await;
    let complete = async |count| {
        let id = worker.id.as_str().unwrap();
        db.execute(format!(
            "select slotwise.complete('{id}', assignment, to_jsonb(-job_id)) from slotwise.receive('{id}', 0, {count})"
        ))
        .await;
        db.round().await;
    };
    db.round().await;
    complete(299).await;
    assert_eq!(db.explain(child).await["shortfall"], json!({"jobs": 1}));
    complete(1).await;
    assert_eq!(worker.held_jobs().await, [child]);
    let results = format!("select -result::bigint from slotwise.parent_results({child})");
    assert_eq!(db.column(results).await, parents);
}

#[tokio::test]
async fn a_chain_runs_in_order() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    let first = chain(&db, 20).await;
    let _replicas = [replica(&db), replica(&db)];
    for job in first..first + 20 {
        let held = next_held(&worker).await;
        assert_eq!(held["job_id"], job);
        assert!(worker.complete(&held).await);
    }
}

#[tokio::test]
async fn a_failure_cancels_a_whole_chain_and_a_bulk_retry_restores_it() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let first = chain(&db, 450).await;
    db.round().await;
    give_up(&worker).await;
    db.round().await;
    assert_eq!(db.count("cancelled").await, 449);
    assert_eq!(db.job(first + 1).await["error"], format!("job {first}, which it depends on, ended failed"));

    assert_eq!(db.call("retry_jobs", json!({})).await, 450);
    db.round().await;
    assert_eq!(worker.complete_all().await, [first]);
    db.round().await;
    assert_eq!(states(&db, &[first + 1, first + 2]).await, ["running", "blocked"]);
}

#[tokio::test]
async fn a_child_that_commits_after_its_parent_has_ended_is_settled() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let (good, bad) = (db.enqueue(json!({})).await, db.enqueue(json!({"requires": "nothing"})).await);
    let _replica = replica(&db);
    let slow = db.begin().await;
    let late = slow.enqueue_many([good, bad].map(|parent| json!({"depends_on": [parent]}))).await;
    let prompt = db.enqueue_many([good, bad].map(|parent| json!({"depends_on": [parent], "delay": "1 day"}))).await;
    assert!(worker.complete(&next_held(&worker).await).await);
    operate(&db, "cancel", bad).await;
    eventually_eq(async || states(&db, &prompt).await, ["scheduled", "cancelled"]).await;

    slow.commit().await;
    eventually_eq(async || states(&db, &late).await, ["running", "cancelled"]).await;
    assert_eq!(db.state(db.enqueue(json!({"depends_on": [good]})).await).await, "queued");
}

#[tokio::test]
async fn a_gang_counts_as_completed_only_when_all_its_members_have() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3})).await;
    let child = db.enqueue(json!({"depends_on": [db.enqueue(json!({"gang": 2})).await]})).await;
    db.round().await;
    for (held, state) in worker.held().await.iter().zip(["blocked", "running"]) {
        assert!(worker.complete(held).await);
        db.round().await;
        assert_eq!(db.state(child).await, state);
    }
}
