//! The list of queues, and one queue.

use super::*;

#[tokio::test]
async fn a_queue_whose_attempts_all_fail_does_not_look_idle() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3})).await;
    db.enqueue_many(vec![json!({"queue": "mail", "retry_delay": "1 hour"}); 3]).await;
    db.round().await;
    for held in worker.held().await {
        worker.fail(&held, "refused").await;
    }
    db.enqueue(json!({"queue": "mail", "delay": "1 hour"})).await;
    // Busier queues must not crowd it off the first page.
    db.enqueue_many((0..100).map(|n| json!({"queue": format!("busy-{}", n % 10)}))).await;

    let dashboard = Dashboard::of(&db).await;
    for page in ["", "queues"] {
        let page = dashboard.page(page).await;
        assert_reads(part(&page, "id=\"queue-mail\"", "</article>"), &["queued 0", "failed attempts 3 to retry 3"]);
    }
    assert_eq!(attributes(&dashboard.page("queues?sort=failures").await, "queue?name=")[0], "mail");
    assert_reads(&dashboard.page("queue?name=mail").await, &["Failed attempts 3", "To retry 3", "Scheduled 4"]);
}

#[tokio::test]
async fn queues_are_sorted_searched_and_paged() {
    let db = Db::new().await;
    db.enqueue(json!({"queue": "q-oldest"})).await;
    db.enqueue_many((1..=30).flat_map(|n| vec![json!({"queue": format!("q-{n:02}")}); n])).await;
    db.enqueue_many(vec![json!({"queue": "other"}); 40]).await;
    let dashboard = Dashboard::of(&db).await;
    for (query, first) in [
        ("", ["other", "q-01"]),
        ("sort=depth", ["other", "q-30"]),
        ("sort=depth&search=Q-", ["q-30", "q-29"]),
        ("sort=depth&search=Q-&page=2", ["q-05", "q-04"]),
    ] {
        assert_eq!(attributes(&dashboard.page(&format!("queues?{query}")).await, "queue?name=")[..2], first, "{query}");
    }
    assert_eq!(attributes(&dashboard.page("queues?sort=wait").await, "queue?name=")[0], "q-oldest");
    dashboard.shows("queues?sort=depth&search=q-", &["queues?search=q-&amp;sort=depth&amp;span=1h&amp;page=2"]).await;
    let missing = get(dashboard.url("queue?name=none")).await;
    assert!(missing.status == 404 && missing.body.contains("keeps trying"), "{missing:?}");
}

#[tokio::test]
async fn a_chart_has_a_name_and_axes_that_fit_its_bars() {
    let db = Db::new().await;
    db.enqueue(json!({"queue": "mail"})).await;
    db.execute("insert into slotwise.queue_minute values ('mail', date_trunc('minute', now()) - interval '5 min', 290, 10, 9, 9, 7)").await;
    let page = Dashboard::of(&db).await.page("queue?name=mail").await;
    let chart = part(&page, "<figure", "</figure>");
    assert_reads(chart, &["Jobs a minute", "400 200 0", "1h ago 30m ago now", "failed 10, completed 290"]);
    assert!(chart.contains("v-750h") && chart.contains("v-25h"), "{chart}");
}
