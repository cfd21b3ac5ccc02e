//! Guarantees that together pass the pool.

use super::*;

#[tokio::test]
async fn guarantees_that_pass_the_pool_are_lowered_until_they_fit() {
    let db = Db::new().await;
    let _scheduler = scheduler(&db).await;
    for (queue, gpus) in [(AWKWARD, 4), ("blue", 3), ("green", 2)] {
        db.call("configure_queue", json!({"queue": queue, "guarantee": {"gpu": gpus, "slots": 1, "memory": "1Gi"}}))
            .await;
    }
    assert!(details(&db, "excess_guarantees").await.is_empty(), "a pool may be scaled to zero");
    let _worker = db.worker("a", json!({"slots": 3, "resources": {"gpu": 4, "memory": "3Gi"}})).await;
    let _elsewhere = db.worker("b", json!({"pool": "other", "resources": {"gpu": 8}})).await;

    for sum in ["add up to 9", "add up to 5"] {
        let detail = problem(&db, "excess_guarantees").await;
        assert_says(&detail, &["\"gpu\"", sum, "its workers have 4"]);
        apply(&db, &detail).await;
    }
    becomes_healthy(&db).await;
    let blue = db.value("select guarantee from slotwise.queues where name = 'blue'").await;
    assert_eq!(blue, json!({"gpu": 2, "slots": 1, "memory": "1Gi"}));
}
