//! Daemons and their copies.

use super::*;

#[tokio::test]
async fn a_daemon_lists_its_copies_with_the_failing_ones_first() {
    let db = Db::new().await;
    let (a, b) = (db.worker("a", json!({})).await, db.worker("b", json!({})).await);
    db.call("put_daemon", json!({"name": "agent", "kind": KIND, "restart": "never"})).await;
    db.round().await;
    let (running, failed) = (a.only_held().await, b.only_held().await);
    b.fail(&failed, "no socket").await;
    db.round().await;

    let dashboard = Dashboard::of(&db).await;
    dashboard.shows("daemons", &["daemon?name=agent", "no socket"]).await;
    let page = dashboard.page("daemon?name=agent").await;
    let copies = section(&page, "Copies");
    assert_eq!(attributes(copies, "worker?name="), ["b", "a"]);
    assert_reads(
        copies,
        &[&format!("b ended #{}", failed["job_id"]), "no socket", &format!("a up #{}", running["job_id"])],
    );
    assert_eq!(get(dashboard.url("daemon?name=none")).await.status, 404);
    // A daemon's failed job is not retried, so it is not counted either.
    Dashboard::with_actions(&db).await.shows("confirm?do=retry_jobs&to=%7B%7D", &["No job to retry"]).await;
}

#[tokio::test]
async fn a_service_shows_which_copies_are_ready_and_how_far_its_roll_out_is() {
    let db = Db::new().await;
    let fleet = [db.worker("a", json!({})).await, db.worker("b", json!({})).await];
    let service = json!({"name": "llm", "kind": KIND, "replicas": 2, "wait_for_ready": true, "drain_delay": "1 hour"});
    db.call("put_daemon", service.clone()).await;
    db.round().await;
    fleet[0].report("set_ready", &fleet[0].only_held().await, json!({"address": "10.0.0.1:80"})).await;
    db.round().await;

    let dashboard = Dashboard::of(&db).await;
    assert_reads(&dashboard.page("daemons").await, &["llm changing 1 of 2"]);
    let page = dashboard.page("daemon?name=llm").await;
    assert_reads(&page, &["Up 1 of 2", "Running as now defined 2 of 2", "b starting", "a up 10.0.0.1:80"]);

    fleet[1].report("set_ready", &fleet[1].only_held().await, json!({})).await;
    db.call("put_daemon", merged(service, json!({"payload": {"model": 2}}))).await;
    db.round().await;
    let rolling = ["Up 1 of 2", "Running as now defined 0 of 2", "leaving outdated stops in 59m", "up outdated"];
    eventually(async || {
        let page = words(&dashboard.page("daemon?name=llm").await);
        rolling.iter().all(|text| page.contains(text))
    })
    .await;
}

#[tokio::test]
async fn a_stalled_service_says_what_holds_it_up() {
    let db = Db::new().await;
    let _worker = db.worker("a", json!({"resources": {"cpu": 1}})).await;
    db.call("put_daemon", json!({"name": "llm", "kind": KIND, "replicas": 1, "resources": {"cpu": 8}})).await;
    db.round().await;
    let detail = db.value("select detail from slotwise.daemons").await;

    let dashboard = Dashboard::of(&db).await;
    for page in ["daemons", "daemon?name=llm"] {
        assert_reads(&dashboard.page(page).await, &["llm stalled", detail.as_str().unwrap()]);
    }
}
