//! `explain`, `demand` and `health`.

use super::*;

async fn problems(db: &Db) -> Vec<Value> {
    db.column("select problem from slotwise.health order by 1").await
}

#[tokio::test]
async fn the_reason_moves_on_as_each_cause_is_removed() {
    let db = Db::new().await;
    db.call("pause_queue", json!({"queue": "default"})).await;
    let needs = json!({"requires": "vram>=40", "resources": {"cpu": 3}, "concurrency_key": "db"});
    let job = db.enqueue(merged(needs, json!({"sticky_worker": "home", "sticky": "hard"}))).await;
    let becomes = async |reason: &str, saying: &str| {
        eventually_eq(async || db.explain(job).await["reason"].take(), reason).await;
        let mut explanation = db.explain(job).await;
        assert!(explanation["detail"].as_str().unwrap().contains(saying), "{explanation}");
        explanation["shortfall"].take()
    };
    becomes("paused", "resume_queue").await;
    db.call("resume_queue", json!({"queue": "default"})).await;
    becomes("no_scheduler", "slotwise scheduler").await;
    let _replica = replica(&db);
    becomes("no_worker", "handles task").await;

    let worker = db.worker("a", json!({"slots": 2, "labels": {"vram": 24}, "resources": {"cpu": 0.5}})).await;
    db.enqueue(json!({"concurrency_key": "db"})).await;
    let rival = next_held(&worker).await;
    becomes("labels", "needs vram>=40; the 1 worker that handles task has vram 24").await;
    worker.call("set_labels", json!({"labels": {"vram": 80}})).await;
    assert_eq!(becomes("too_large", "cpu").await, json!({"cpu": 2.5}));
    let large = json!({"labels": {"vram": 80}, "resources": {"cpu": 4}});
    db.worker("large", large.clone()).await;
    becomes("concurrency_limit", "db").await;
    assert!(worker.complete(&rival).await);
    becomes("sticky", "home").await;
    let home = db.worker("home", large).await;
    becomes("running", "home").await;
    give_up(&home).await;
    becomes("failed", "hopeless").await;
}

#[tokio::test]
async fn a_job_that_is_not_queued_is_explained_without_a_scheduler() {
    let db = Db::new().await;
    db.call("pause_queue", json!({"queue": "default"})).await;
    let parent = db.enqueue(json!({})).await;
    let ids =
        db.enqueue_many([json!({"depends_on": [parent], "delay": "1 day"}), json!({"depends_on": [parent]})]).await;
    assert_eq!(db.explain(ids[0]).await["reason"], "scheduled");
    let blocked =
        json!({"reason": "depends_on", "detail": format!("waits for job {parent}"), "shortfall": {"jobs": 1}});
    assert_shows(&db.explain(ids[1]).await, &blocked);
}

#[tokio::test]
async fn a_job_is_pending_until_a_round_has_judged_it() {
    let db = Db::new().await;
    db.round().await;
    // The single pass goes on counting as a live scheduler, and runs no round.
    db.execute("update slotwise.scheduler set last_seen = now() + interval '1 hour'").await;
    let job = db.enqueue(json!({})).await;
    assert_eq!(db.explain(job).await["reason"], "pending");
}

#[tokio::test]
async fn demand_counts_queued_jobs_by_need_and_reason() {
    let db = Db::new().await;
    db.worker("a", json!({})).await;
    db.enqueue_many((0..6).map(|n| json!({"priority": n % 2, "tenant": format!("t{n}")}))).await;
    db.enqueue_many(vec![json!({"requires": "gpu", "resources": {"gpu": 1}}); 3]).await;
    db.enqueue(json!({"delay": "1 day"})).await;
    let _replica = replica(&db);
    let demand = "select pool, requires, resources, waiting, reason from slotwise.demand order by reason";
    let expected = json!([
        {"pool": "default", "requires": null, "resources": null, "waiting": 5, "reason": "busy"},
        {"pool": "default", "requires": "gpu", "resources": {"gpu": 1}, "waiting": 3, "reason": "labels"},
    ]);
    eventually_eq(async || json!(db.rows(demand).await), expected).await;
    let queue = db.row("select queued, running, oldest_wait > '0' as has_waited from slotwise.queues").await;
    assert_eq!(queue, json!({"queued": 8, "running": 1, "has_waited": true}));
}

#[tokio::test]
async fn health_is_empty_once_a_scheduler_and_enough_workers_run() {
    let db = Db::new().await;
    configure_pool(&db, json!({"min_workers": 1})).await;
    assert_eq!(problems(&db).await, ["no_scheduler", "too_few_workers"]);
    let _replica = replica(&db);
    db.worker("a", json!({})).await;
    eventually_eq(async || problems(&db).await.len(), 0).await;
    db.call("drain_worker", json!({"name": "a"})).await;
    assert!(problems(&db).await.contains(&json!("too_few_workers")));
}
