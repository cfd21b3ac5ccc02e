//! The first page.

use super::*;

#[tokio::test]
async fn an_empty_installation_says_how_to_begin() {
    let db = Db::new().await;
    let dashboard = Dashboard::of(&db).await;
    dashboard.shows("", &[">slotwise scheduler<", "slotwise worker --kind hello", "slotwise enqueue hello"]).await;
    dashboard.shows("workers", &["slotwise worker --kind hello", "slotwise enqueue hello"]).await;
    dashboard.shows("gpus", &["--device gpu="]).await;
    dashboard.shows("queues", &["slotwise enqueue hello"]).await;
    dashboard.shows("teams", &["--guarantee gpu="]).await;
}

#[tokio::test]
async fn every_problem_comes_with_its_remedy() {
    let db = Db::new().await;
    db.execute("select slotwise.configure_pool('pool-' || n, min_workers => 1) from generate_series(1, 8) n").await;
    let page = Dashboard::of(&db).await.page("").await;
    assert_reads(&page, &["9 problems", "no_scheduler", "4 more"]);
    assert_eq!(page.matches("<code><bdi>slotwise configure-pool --min-workers=0").count(), 8, "{page}");
}

#[tokio::test]
async fn a_huge_fleet_gets_the_reasons_for_waiting_with_an_update() {
    let db = Db::new().await;
    db.execute("select count(slotwise.register_worker('w' || n, '{other}')) from generate_series(1, 2001) n").await;
    db.enqueue(json!({})).await;
    let dashboard = Dashboard::of(&db).await;
    dashboard.shows("", &["2,001", "The reasons are being counted."]).await;
    eventually(async || dashboard.page("").await.contains("no_scheduler</span>")).await;
}
