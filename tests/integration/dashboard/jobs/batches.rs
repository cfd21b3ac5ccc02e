//! Batches.

use super::*;

#[tokio::test]
async fn a_batch_shows_its_progress_time_left_failures_and_waiters() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    let jobs = db.enqueue_many(vec![json!({"batch": "frames", "max_attempts": 1}); 8]).await;
    let waiter = db.enqueue(json!({"after_batch": "frames", "run_if": "ended"})).await;
    db.round().await;
    fail(&worker, jobs[0], "no codec").await;
    worker.complete_all().await;
    db.round().await;
    db.execute("update slotwise.history set assigned_at = now() - interval '1 day'").await;

    let dashboard = Dashboard::of(&db).await;
    let list = dashboard.page("batches").await;
    assert!(rows(&list)[0].starts_with("frames running 25% 8 2 1 about 3d "), "{list}");
    let page = dashboard.page(&link(&list, "frames").unwrap()).await;
    assert!(
        ["25% ended: 2 of 8 jobs", "about 3d left", "no codec"].iter().all(|text| words(&page).contains(text)),
        "{page}"
    );
    assert_eq!((listed(&page, "job"), listed(&page, "waiter")), (vec![jobs[3], jobs[2]], vec![waiter]));
    assert_eq!(listed(&dashboard.page(&link(&page, "failed jobs").unwrap()).await, "job"), [jobs[0]]);
}

#[tokio::test]
async fn batches_are_searched_and_paged_with_the_unfinished_first() {
    let db = Db::new().await;
    db.enqueue_many((10..70).map(|number| json!({"batch": format!("Run-{number}")}))).await;
    for ended in ["Run-10", "Run-11"] {
        db.call("cancel_batch", json!({"name": ended})).await;
    }
    db.round().await;
    // The change that adds this one is not yet folded.
    db.enqueue(json!({"batch": "Run-70"})).await;

    let dashboard = Dashboard::of(&db).await;
    let names = |page: &String| {
        between(page, "<tr id=\"batch-Run-", "\"").into_iter().map(|name| name.parse().unwrap()).collect::<Vec<u32>>()
    };
    assert!(pages(&dashboard, "batches", "Next").await.iter().flat_map(names).eq((12..=70).chain([11, 10])));
    assert_eq!(names(&dashboard.page("batches?search=run-7").await), [70]);
}
