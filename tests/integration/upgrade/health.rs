//! The previous release's readers of `health` and `explain`, which have since gained words and columns.

use super::*;
use crate::support::http::{get, origin_of};

#[tokio::test]
async fn old_clients_and_dashboards_show_problems_that_they_do_not_know() {
    let db = previous_db().await;
    let viewer = db.url_with_access("viewer", "viewer").await;
    let (monitor, monitor_url) = db.role("monitor").await;
    db.execute(format!(
        "grant usage on schema slotwise to {monitor}; grant select on slotwise.health to {monitor};
         grant execute on function slotwise._hearing_since, slotwise.explain to {monitor}"
    ))
    .await;
    db.run(&["migrate"]).await;
    let worker = db.worker("a", json!({"slots": 5})).await;
    db.enqueue_many(vec![json!({"max_attempts": 1}); 5]).await;
    db.round().await;
    for held in worker.held().await {
        assert!(worker.fail(&held, "no disk").await);
    }
    let waiting = db.enqueue(json!({"kind": "other"})).await.to_string();

    for url in [&viewer, &monitor_url] {
        assert!(previous(url, &["health"]).succeeds().await.stdout.contains("failing_queue"));
        previous(url, &["explain", &waiting]).succeeds().await;
    }
    assert!(previous(&viewer, &["status", "--json"]).succeeds().await.stdout.contains("failing_queue"));
    let dashboard = previous(&viewer, &["dashboard", "--listen", "127.0.0.1:0"]).spawn();
    assert!(get(origin_of(&dashboard).await).await.body.contains("failing_queue"));
}
