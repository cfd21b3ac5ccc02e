//! `configure_queue` and `configure_pool`.

use super::*;

#[tokio::test]
async fn a_pool_and_a_queue_start_with_the_documented_settings() {
    let db = Db::new().await;
    db.enqueue(json!({})).await;
    let pool = json!({
        "unhealthy_after": "00:00:10", "evict_after": "00:00:30", "stop_timeout": "00:01:00",
        "reserve_after": "00:00:30", "busy_above": 0.9, "min_workers": 0, "max_workers": 100_000,
    });
    let queue = json!({
        "pool": "default", "paused": false, "strategy": "most_free_slots", "weight": 1, "concurrency_limit": null,
        "rate_limit": null, "rate_period": "00:00:01", "retention": "1 day", "failed_retention": "14 days",
    });
    assert_shows(&db.row("select * from slotwise.pools").await, &pool);
    assert_shows(&db.row("select * from slotwise.queues").await, &queue);
}

#[tokio::test]
async fn a_setting_keeps_its_value_until_it_is_given_or_reset() {
    let db = Db::new().await;
    configure_queue(&db, json!({"weight": 3, "rate_limit": 5, "retention": "1 hour"})).await;
    db.call("pause_queue", json!({"queue": "default"})).await;
    configure_queue(&db, json!({"strategy": "pack", "reset": ["rate_limit", "retention"]})).await;
    assert_eq!(
        db.row("select paused, weight, strategy, rate_limit, retention from slotwise.queues").await,
        json!({"paused": true, "weight": 3, "strategy": "pack", "rate_limit": null, "retention": "1 day"})
    );

    configure_pool(&db, json!({"evict_after": "5 minutes", "busy_above": 0.5})).await;
    configure_pool(&db, json!({"min_workers": 2, "reset": ["busy_above"]})).await;
    assert_eq!(
        db.row("select evict_after, busy_above, min_workers from slotwise.pools").await,
        json!({"evict_after": "00:05:00", "busy_above": 0.9, "min_workers": 2})
    );
}

#[tokio::test]
async fn a_bad_setting_is_named_and_nothing_is_stored() {
    let db = Db::new().await;
    for (what, setting, value) in [
        ("queue", "strategy", json!("fastest")),
        ("queue", "weight", json!(0)),
        ("queue", "concurrency_limit", json!(-1)),
        ("queue", "rate_period", json!("0")),
        ("queue", "retention", json!("-1 day")),
        ("queue", "reset", json!(["colour"])),
        ("pool", "evict_after", json!("0")),
        ("pool", "busy_above", json!("NaN")),
        ("pool", "min_workers", json!(100_001)),
        ("pool", "reset", json!([null])),
    ] {
        db.refuses_call(&format!("configure_{what}"), json!({what: "new", setting: value}))
            .await
            .is(BAD_ARGUMENT, setting);
    }
    assert_eq!(
        db.column("select name from slotwise.queues union all select name from slotwise.pools").await,
        ["default"]
    );
}

#[tokio::test]
async fn heartbeats_are_asked_for_well_within_the_pools_patience() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    assert_eq!(worker.heartbeat().await["next_in"], "00:00:03");
    configure_pool(&db, json!({"evict_after": "1500 ms"})).await;
    assert_eq!(worker.heartbeat().await["next_in"], "00:00:00.5");
}
