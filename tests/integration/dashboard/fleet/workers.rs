//! Workers, their attempts and their devices.

use super::*;

#[tokio::test]
async fn a_dead_worker_is_counted_and_leads_to_its_attempts_however_they_ended() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 4})).await;
    let jobs = db.enqueue_many(vec![json!({"retry_delay": "1 hour"}); 4]).await;
    db.round().await;
    let held = worker.held().await;
    worker.complete(&held[0]).await;
    worker.fail(&held[1], "disk full").await;
    worker.report("release", &held[2], json!({})).await;
    db.call("evict_worker", json!({"name": "a"})).await;
    let other = db.worker("b", json!({"slots": 4})).await;
    db.round().await;
    db.round().await;
    assert!(other.complete_all().await.contains(&jobs[3]));

    let dashboard = Dashboard::of(&db).await;
    for page in ["", "workers"] {
        dashboard.shows(page, &["workers?status=offline\">1 offline", "worker?name=a", "evicted"]).await;
    }
    let page = dashboard.page("worker?name=a").await;
    assert_eq!(jobs_in(section(&page, "Did not complete")), [jobs[3], jobs[2], jobs[1]]);
    assert_reads(section(&page, "Did not complete"), &["lost: worker a was evicted", "released", "disk full"]);
    assert_eq!(jobs_in(section(&page, "Completed")), [jobs[0]]);

    db.execute("update slotwise.worker set ended_at = ended_at - interval '2 days'").await;
    db.round().await;
    eventually(async || dashboard.page("worker?name=a").await.contains("forgotten")).await;
    dashboard.shows("worker?name=a", &["disk full"]).await;
}

#[tokio::test]
async fn workers_are_searched_by_selectors_that_also_see_devices_and_resources() {
    let db = Db::new().await;
    let mut fleet = Vec::new();
    for (name, declared) in [
        ("a", json!({"labels": {"rack": 1, "zone": "east"}, "resources": {"memory": "64Gi"}})),
        ("b", json!({"labels": {"rack": 1, "zone": "west"}, "resources": {"memory": "8Gi"}, "slots": 9})),
        (
            "c",
            json!({"labels": {"rack": 10, "gpu": "h100"}, "devices": {"gpu": ["u0", "u1"]}, "device_memory": {"gpu": "80Gi"}}),
        ),
        ("d e", json!({"labels": {"rack": 11}, "devices": {"gpu": ["0"]}, "kinds": ["Render"]})),
    ] {
        fleet.push(db.worker(name, declared).await);
    }
    db.enqueue(json!({"requires": "zone=west"})).await;
    db.round().await;
    let dashboard = Dashboard::of(&db).await;
    for (page, expected) in [
        (with_search("workers", "rack=1"), "a b"),
        (with_search("workers", "rack=1, zone!=east"), "b"),
        (with_search("workers", "rack in (10, 11), !zone"), "c d+e"),
        (with_search("workers", "memory>=64Gi"), "a"),
        (with_search("workers", "memory>1Gi,memory<9Gi"), "b"),
        (with_search("workers", "gpu"), "c d+e"),
        (with_search("workers", "!gpu"), "a b"),
        (with_search("workers", "gpu=h100, gpu>=2, gpu.memory>40Gi"), "c"),
        (with_search("workers", "slots>8"), "b"),
        (with_search("workers", "U1"), "c"),
        (with_search("workers", "render"), "d+e"),
        (with_search("workers", "d e"), "d+e"),
        (with_search("gpus", "rack<11"), "c"),
        ("workers?status=active".to_owned(), "b"),
    ] {
        assert_eq!(attributes(&dashboard.page(&page).await, "worker?name=").join(" "), expected, "{page}");
    }
    dashboard
        .shows(&with_search("workers", "rack=1 zone=east"), &["cannot be read", "value=\"rack=1 zone=east\""])
        .await;
}

#[tokio::test]
async fn each_status_lists_the_workers_that_have_it_in_the_view() {
    let db = Db::new().await;
    let mut fleet = Vec::new();
    for (name, slots, jobs) in [("idle", 1, 0), ("active", 2, 1), ("busy", 1, 1), ("succeeded", 1, 1)] {
        fleet.push(db.worker(name, json!({"slots": slots, "labels": {"name": name}})).await);
        db.enqueue_many(vec![json!({"requires": format!("name={name}")}); jobs]).await;
    }
    db.round().await;
    fleet.push(db.worker("succeeded", json!({"slots": 1, "take_over": true})).await);
    for name in ["draining", "offline", "unhealthy"] {
        fleet.push(db.worker(name, json!({})).await);
        db.call("drain_worker", json!({"name": name})).await;
    }
    db.call("evict_worker", json!({"name": "offline"})).await;
    fleet.last().unwrap().go_silent().await;
    db.execute(
        "update slotwise.epoch set hearing_since = now() - interval '1 year';
        update slotwise.heartbeat set heard_at = now() - interval '1 year'
        where worker = (select id from slotwise.workers where name = 'unhealthy')",
    )
    .await;

    let dashboard = Dashboard::with_actions(&db).await;
    for status in ["idle", "active", "busy", "draining", "offline", "unhealthy"] {
        let expected =
            db.column(format!("select name from slotwise.workers where status = '{status}' order by 1")).await;
        assert!(expected.contains(&json!(status)), "{status} has {expected:?}");
        assert_eq!(expected, attributes(&dashboard.page(&format!("workers?status={status}")).await, "worker?name="));
    }
    for drained in ["offline", "unhealthy"] {
        let page = dashboard.page(&format!("worker?name={drained}")).await;
        assert!(page.contains("do=resume_worker") && !page.contains("do=drain_worker"), "{page}");
    }
}

#[tokio::test]
async fn an_installation_is_small_up_to_ten_thousand_jobs() {
    let db = Db::new().await;
    db.enqueue_many(vec![json!({}); 10_000]).await;
    assert_eq!(db.value("select slotwise._is_small_installation()").await, true);
    db.enqueue(json!({})).await;
    assert_eq!(db.value("select slotwise._is_small_installation()").await, false);
}

#[tokio::test]
async fn a_worker_shows_the_member_of_a_gang_that_it_holds() {
    let db = Db::new().await;
    let _fleet = (db.worker("a", json!({})).await, db.worker("b", json!({})).await);
    let gang = db.enqueue(json!({"gang": 2})).await;
    db.round().await;
    let second = db.value("select worker from slotwise.attempts where member = 1").await;
    let page = Dashboard::of(&db).await.page(&format!("worker?name={}", second.as_str().unwrap())).await;
    assert_reads(section(&page, "Running"), &[&format!("#{gang} member 1 running")]);
}

#[tokio::test]
async fn every_attempt_of_a_worker_can_be_reached() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 200})).await;
    // The gap is wider than one page of completed attempts looks.
    let mut jobs = db.enqueue_many(vec![json!({}); 3]).await;
    db.execute("select setval('slotwise.job_id', 500000)").await;
    jobs.extend(db.enqueue_many(vec![json!({"max_attempts": 1}); 117]).await);
    db.round().await;
    let held = worker.held().await;
    for held in &held[..30] {
        worker.complete(held).await;
    }
    for held in &held[30..55] {
        worker.fail(held, "no").await;
    }

    let dashboard = Dashboard::of(&db).await;
    for (title, expected) in [("Completed", &jobs[..30]), ("Did not complete", &jobs[30..55]), ("Running", &jobs[55..])]
    {
        let (mut next, mut seen, mut pages) = (Some("worker?name=a".to_owned()), Vec::new(), 0);
        while let Some(address) = next {
            let page = dashboard.page(&address).await;
            let list = section(&page, title);
            seen.extend(jobs_in(list));
            next =
                list.contains("rel=\"next\"").then(|| part(list, "rel=\"next\" href=\"", "\"").replace("&amp;", "&"));
            pages += 1;
        }
        seen.sort();
        assert!(seen == expected && pages > 1, "{title} has {seen:?} on {pages} pages");
    }
}

#[tokio::test]
async fn each_gpu_shows_by_name_with_its_holders_and_their_shares() {
    let db = Db::new().await;
    let resources = json!({"a": 1, "b": 1, "cpu": 4, "disk": 1});
    let worker = db.worker("w", json!({"slots": 9, "resources": resources, "devices": {"gpu": ["x", "y", "z"]}})).await;
    let mut jobs = Vec::new();
    for (queue, gpu) in [("gone", 1.0), ("train", 1.0), ("embed", 0.25), ("serve", 0.5)] {
        jobs.push(db.enqueue(json!({"queue": queue, "resources": {"gpu": gpu}})).await);
        db.round().await;
    }
    worker.complete(&worker.held().await[0]).await;

    let dashboard = Dashboard::of(&db).await;
    let units = format!(
        "gpu x free gpu y held #{} train gpu z 25% free #{} embed 25% #{} serve 50%",
        jobs[1], jobs[2], jobs[3]
    );
    for page in ["gpus", "worker?name=w"] {
        assert_reads(&dashboard.page(page).await, &[&units]);
    }
    dashboard.shows("workers", &["\"x: free\"", "\"y: held\"", "\"z: 25% free\"", "1.75<span>/3<"]).await;
}
