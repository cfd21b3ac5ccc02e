//! What `slotwise bench` reports, and what it leaves in a database that is in use.

use super::*;

#[tokio::test]
async fn it_gives_its_figures_and_leaves_the_database_as_it_was() {
    let db = Db::new().await;
    let bystander = db.enqueue(json!({})).await;
    let figures = db.run(&["bench", "--jobs", "5", "--json"]).await.json();
    for figure in ["jobs_per_second", "enqueued_per_second", "latency_p50_ms", "latency_p99_ms"] {
        assert!(figures[figure].as_f64().is_some_and(|figure| figure > 0.0), "{figure} in {figures}");
    }
    assert_eq!(db.column("select id from slotwise.jobs").await, [bystander]);
    let names = "select name from slotwise.queues union all select name from slotwise.pools
        union all select name from slotwise.workers";
    assert_eq!(db.column(names).await, ["default", "default"]);
}

#[tokio::test]
async fn the_jobs_that_it_keeps_have_completed_in_a_queue_of_its_own() {
    let db = Db::new().await;
    let figures = db.run(&["bench", "--jobs", "5", "--keep", "--json"]).await.json();
    let kept = db.row("select queue, state, count(*) from slotwise.jobs group by 1, 2").await;
    let count = 5 + figures["latency_samples"].as_u64().unwrap();
    assert_eq!(kept, json!({"queue": figures["queue"], "state": "completed", "count": count}));
    assert_ne!(figures["queue"], "default");
}
