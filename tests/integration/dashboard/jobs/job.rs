//! One job's page.

use super::*;

#[tokio::test]
async fn every_member_of_a_large_gang_can_be_reached_and_the_one_that_failed_is_first() {
    let db = Db::new().await;
    let (worker, job) = (db.worker("a", json!({"slots": 150})).await, db.enqueue(json!({"gang": 150})).await);
    db.round().await;
    let third = worker.held().await.into_iter().find(|held| held["member"] == 3).unwrap();
    let error = format!("no link\n{}", "detail\n".repeat(500));
    assert!(worker.fail(&third, &error).await);

    let dashboard = Dashboard::of(&db).await;
    let pages = pages(&dashboard, &format!("job?id={job}"), "Next").await;
    let members =
        pages.iter().flat_map(|page| between(page, "> member ", "<")).map(|member| member.parse::<u32>().unwrap());
    assert!(members.eq([3, 0, 1, 2].into_iter().chain(4..150)));
    assert!(rows(&pages[0])[0].starts_with("1 member 3 failed a "), "{}", pages[0]);
    assert_eq!(get(dashboard.url(&link(&pages[0], "See all of it").unwrap())).await.body, error);
}

#[tokio::test]
async fn every_parent_and_child_can_be_reached() {
    let db = Db::new().await;
    let parents = db.enqueue_many(vec![json!({}); 45]).await;
    let job = db.enqueue(json!({"depends_on": parents})).await;
    let children = db.enqueue_many(vec![json!({"depends_on": [job]}); 41]).await;
    let dashboard = Dashboard::of(&db).await;

    // The parents' pages are turned first, and stay at their last while the children's are.
    let pages = pages(&dashboard, &format!("job?id={job}"), "Next").await;
    assert_eq!(pages[..3].iter().flat_map(|page| listed(page, "parents")).collect::<Vec<_>>(), parents);
    assert_eq!(pages[2..].iter().flat_map(|page| listed(page, "children")).collect::<Vec<_>>(), children);

    db.execute(format!("delete from slotwise.job where id = {}", parents[0])).await;
    dashboard.shows(&format!("job?id={job}"), &["Retention has removed 1 of"]).await;
}

#[tokio::test]
async fn a_preempted_job_and_the_one_that_it_made_room_for_lead_to_each_other() {
    let db = Db::new().await;
    let (worker, victim) = (db.worker("a", json!({})).await, db.enqueue(json!({"preemptible": true})).await);
    db.round().await;
    let urgent = db.enqueue(json!({"priority": 1})).await;
    db.round().await;
    fail(&worker, victim, "stopped").await;

    let dashboard = Dashboard::of(&db).await;
    let attempts = rows(&dashboard.page(&format!("job?id={victim}")).await);
    assert!(attempts[0].starts_with(&format!("1 preempted by #{urgent} a ")), "{attempts:?}");
    assert_eq!(listed(&dashboard.page(&format!("job?id={urgent}")).await, "preempted"), [victim]);
}

#[tokio::test]
async fn it_shows_its_share_progress_and_checkpoints_and_links_every_name() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"devices": {"gpu": ["7"]}})).await;
    let job = db.enqueue(json!({"queue": "q", "tenant": "t", "batch": "b", "resources": {"gpu": 0.25}})).await;
    db.round().await;
    let held = worker.only_held().await;
    worker.report("set_progress", &held, json!({"progress": "half way"})).await;
    worker.report("save_checkpoint", &held, json!({"name": "a&b", "value": [1, 2]})).await;

    let dashboard = Dashboard::of(&db).await;
    let page = dashboard.page(&format!("job?id={job}")).await;
    assert!(["gpu=7 (25%)", "half way", "[1, 2]"].iter().all(|text| page.contains(text)), "{page}");
    let links = [KIND, "q", "t", "b", "a"].map(|name| link(&page, name).unwrap());
    assert_eq!(links, ["jobs?kind=task", "queue?name=q", "jobs?tenant=t", "batch?name=b", "worker?name=a"]);
    assert_eq!(get(dashboard.url(&link(&page, "a&amp;b").unwrap())).await.body, "[1, 2]");
    dashboard.shows("jobs", &["half way"]).await;
}

#[tokio::test]
async fn large_values_leave_the_page_small_and_are_a_link_away() {
    let db = Db::new().await;
    let (huge, long) = ("é".repeat(8_000_000), "&".repeat(20_000));
    let (worker, job) =
        (db.worker("a", json!({})).await, db.enqueue(json!({"payload": huge, "metadata": {"note": long}})).await);
    db.round().await;
    let held = worker.only_held().await;
    worker.report("append_log", &held, json!({"text": "\"".repeat(1_000_000)})).await;
    worker.report("save_checkpoint", &held, json!({"name": "model", "value": huge})).await;
    worker.report("complete", &held, json!({"result": long})).await;

    let dashboard = Dashboard::of(&db).await;
    for page in [format!("job?id={job}"), format!("log?id={job}")] {
        let bytes = dashboard.page(&page).await.len();
        assert!(bytes < 150_000, "{page} has {bytes} bytes");
    }
    dashboard
        .shows(&format!("job?id={job}"), &["It is too large to show", "&amp;&amp;…", "Its name leads to it"])
        .await;
    let payload = get(dashboard.url(&format!("value?id={job}&of=payload"))).await;
    assert!(payload.head.contains("text/plain") && payload.body.trim_matches('"') == huge, "{}", payload.head);
}

#[tokio::test]
async fn a_role_without_the_right_to_logs_and_checkpoints_sees_the_rest() {
    let db = Db::new().await;
    let job = db.enqueue(json!({"payload": "the rest"})).await;
    let dashboard = Dashboard::of(&db).await;
    let role = db.value("select role from slotwise.access").await;
    db.execute(format!("revoke all on function slotwise._log_part, slotwise._page_of_checkpoints from {role}")).await;
    dashboard.shows(&format!("job?id={job}"), &["the rest"]).await;
    assert_eq!(get(dashboard.url(&format!("log?id={job}"))).await.status, 403);
}
