//! `slotwise dashboard`, over plain HTTP.

use std::net::TcpListener;

use super::*;

#[tokio::test]
async fn a_viewer_sees_the_fleet_why_jobs_wait_and_what_recurs() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    db.call("configure_pool", json!({"pool": "default", "min_workers": 2})).await;
    let gpu =
        json!({"slots": 4, "labels": {"vram": 24}, "devices": {"gpu": ["0", "1"]}, "resources": {"memory": "8Gi"}});
    let worker = db.worker("gpu-1", gpu).await;
    let running = db.enqueue(json!({"resources": {"gpu": 1, "memory": "2Gi"}})).await;
    let stuck = db.enqueue(json!({"requires": "vram>=40", "queue": "training"})).await;
    db.call("put_daemon", json!({"name": "log-shipper", "kind": "ship"})).await;
    db.call("put_schedule", json!({"name": "nightly", "cron": "0 3 * * *", "job": {"kind": "report"}})).await;
    eventually_eq(async || worker.held_jobs().await, [running]).await;
    eventually_eq(async || db.explain(stuck).await["reason"].take(), "labels").await;

    let dashboard = Dashboard::of(&db).await;
    let held = ["1<span>/4<", "1<span>/2<", "2Gi<span>/8Gi<"];
    dashboard.shows("", &[&held[..], &["too_few_workers", ">labels<", "training"]].concat()).await;
    dashboard.shows("worker?name=gpu-1", &["vram=24", "gpu 1", &format!("job?id={running}")]).await;
    dashboard.shows("waiting", &["vram&gt;=40", "set-labels", &format!("job?id={stuck}")]).await;
    dashboard.shows(&format!("job?id={stuck}"), &[">labels<", "vram 24", "has not been assigned"]).await;
    dashboard.shows(&format!("job?id={running}"), &["runs on gpu-1", "gpu=0"]).await;
    dashboard.shows("recurring", &["log-shipper", "nightly", "0 3 * * *"]).await;
}

#[tokio::test]
async fn a_job_shows_its_progress_exit_status_and_log_harmlessly_here_and_in_the_terminal() {
    let db = Db::new().await;
    let (worker, job) = (db.worker("a", json!({})).await, db.enqueue(json!({"max_attempts": 1})).await);
    db.round().await;
    let held = worker.only_held().await;
    let text = format!("first line\n{}\x1b[2J<script>\n", "more\n".repeat(100));
    worker.report("append_log", &held, json!({"text": text})).await;
    worker.report("set_progress", &held, json!({"progress": "half\u{9b}way"})).await;
    worker.report("fail", &held, json!({"error": "no", "exit_status": 42})).await;

    let texts = ["way", "exit 42", "\\u{1b}[2J&lt;script&gt;"];
    Dashboard::of(&db).await.shows(&format!("job?id={job}"), &texts).await;
    let client = db.url_with_access("client", "client").await;
    let shown = db.run(&["job", &job.to_string(), "--database-url", &client]).await.stdout;
    assert!(["half\\u{9b}way", " 42\n", "\\u{1b}[2J<script>"].iter().all(|text| shown.contains(text)), "{shown}");
    assert!(!shown.contains("first line"), "{shown}");
}

#[tokio::test]
async fn a_daemon_that_has_yet_to_stop_is_not_shown_as_part_of_those_wanted() {
    let db = Db::new().await;
    let _worker = db.worker("a", json!({})).await;
    db.call("put_daemon", json!({"name": "agent", "kind": KIND})).await;
    db.round().await;
    db.call("drain_worker", json!({"name": "a"})).await;
    db.round().await;
    Dashboard::of(&db).await.shows("daemon?name=agent", &[">1 (0 wanted)<"]).await;
}

#[tokio::test]
async fn charts_count_the_minutes_of_their_span() {
    let db = Db::new().await;
    db.enqueue_many(["Mail", "audio"].map(|queue| json!({"queue": queue}))).await;
    db.execute(
        "insert into slotwise.queue_minute (queue, minute, completed, failed, started, total_wait, max_wait)
         select queue, date_trunc('minute', now()) - age::interval, completed, 1, 10, 20, 7
         from (values ('Mail', '5 min', 1000), ('Mail', '6 min', 200), ('Mail', '3 h', 30), ('Mail', '20 h', 4),
                      ('audio', '5 min', 77)) as past (queue, age, completed)",
    )
    .await;
    let dashboard = Dashboard::of(&db).await;
    dashboard
        .shows("queues", &["<b>1,200</b> completed", "2 failed", "<b>77</b>", "<b>2s</b> mean", "7s longest"])
        .await;
    dashboard.shows("queues?span=6h", &["<b>1,230</b> completed"]).await;
    dashboard.shows("queues?span=24h", &["<b>1,234</b> completed"]).await;
}

#[tokio::test]
async fn jobs_are_filtered_and_paged() {
    let db = Db::new().await;
    let mail = db.enqueue_many(vec![json!({"queue": "a&b c", "tenant": "acme"}); 51]).await;
    let later = db.enqueue(json!({"delay": "1 hour"})).await;
    let dashboard = Dashboard::of(&db).await;
    let listed = async |query: &str| -> Vec<i64> {
        let page = dashboard.page(&format!("jobs?{query}")).await;
        page.split("href=\"job?id=").skip(1).map(|rest| rest.split('"').next().unwrap().parse().unwrap()).collect()
    };

    assert_eq!(listed("state=scheduled&queue=&kind=task&worker=&tenant=").await, [later]);
    assert!(listed("tenant=acme").await.iter().eq(mail[1..].iter().rev()));
    assert!(listed("worker=nobody").await.is_empty());
    dashboard.shows("jobs?queue=a%26b+c", &[&format!("jobs?queue=a%26b+c&amp;before={}", mail[1])]).await;
    assert_eq!(listed(&format!("queue=a%26b+c&before={}", mail[1])).await, [mail[0]]);
}

#[tokio::test]
async fn pages_stay_small_with_ten_thousand_workers_five_thousand_slots_and_a_huge_payload() {
    let db = Db::new().await;
    for first in (1..10_000).step_by(101) {
        let names = format!("generate_series({first}, {first} + 100)");
        db.execute(format!("select slotwise.register_worker('node-' || n, '{{task}}') from {names} as n")).await;
    }
    db.call("register_worker", json!({"name": "wide", "kinds": [KIND], "slots": 5000})).await;
    let id = db.enqueue(json!({"payload": "é".repeat(4_000_000)})).await;
    let dashboard = Dashboard::of(&db).await;

    for page in LISTS.iter().copied().chain(["worker?name=wide", &format!("job?id={id}")]) {
        let bytes = dashboard.page(page).await.len();
        assert!(bytes < 200_000, "{page:?} has {bytes} bytes");
    }
    dashboard.shows("", &["10,000", "14,999", "A square is 20 workers"]).await;
    dashboard.shows("workers?search=NODE-4321", &[">1 worker<", "worker?name=node-4321"]).await;
    dashboard.shows("workers?page=999999", &["9,985–10,000", "<span>/5,000<"]).await;
    dashboard.shows(&format!("job?id={id}"), &["too large to show", "of=payload"]).await;
}

#[tokio::test]
async fn a_bad_address_gets_a_page_that_names_the_cause() {
    let db = Db::new().await;
    let dashboard = Dashboard::of(&db).await;
    dashboard.page("workers").await;
    for (page, status, cause) in [
        ("job?id=41", 404, "job 41 does not exist"),
        ("job?id=99999999999999999999", 400, "too large"),
        ("jobs?state=done", 400, "completed"),
        ("jobs?queue=%00", 400, "not valid"),
        ("queues?span=1y", 400, "24h"),
        ("worker?name=nobody", 404, "nobody"),
        ("workers?page=x", 400, "page cannot be &quot;x&quot;: it must be a whole number"),
        ("job", 400, "the address lacks &quot;id&quot;"),
        ("go?to=nothing", 404, "is named &quot;nothing&quot;"),
        ("metrics", 404, "no page"),
    ] {
        let reply = get(dashboard.url(page)).await;
        assert!(reply.status == status && reply.body.contains(cause), "{page}: {reply:?}");
    }
}

#[tokio::test]
async fn on_loopback_it_answers_only_to_loopback_names_and_only_to_reads() {
    let db = Db::new().await;
    let dashboard = Dashboard::of(&db).await;
    for (host, status) in [
        ("localhost:1", 200),
        ("[::1]:7568", 200),
        ("rebound.example", 403),
        ("localhost.rebound.example", 403),
        ("127.0.0.1.rebound.example:7568", 403),
        ("", 403),
    ] {
        let reply = request(dashboard.url("jobs"), &["--header", &format!("Host: {host}")]).await;
        assert_eq!(reply.status, status, "{host}");
        assert!(reply.head.contains("content-security-policy: default-src 'none';"), "{}", reply.head);
    }
    let post = ["--request", "POST", "--header", "Sec-Fetch-Site: same-origin"];
    assert_eq!(request(dashboard.url("jobs"), &post).await.status, 405);
    assert!(dashboard.process.stop(Signal::SIGTERM).await.status.success());
}

#[tokio::test]
async fn it_does_not_start_without_a_schema() {
    let line = Db::empty().await.slotwise(&["dashboard", "--listen", "127.0.0.1:0"]).fails().await;
    assert!(line.contains("slotwise migrate"), "{line}");
}

#[tokio::test]
async fn dev_serves_it_on_another_port_when_the_usual_one_is_taken() {
    // If this fails, something else has taken the port, which serves as well.
    let _holder = TcpListener::bind("127.0.0.1:7568");
    let directory = open_directory();
    let process = slotwise(&["dev"]).env("SLOTWISE_DATA_DIR", directory.path()).spawn();
    let id = Sql::connect(&process.first_line().await).await.enqueue(json!({"payload": "from dev"})).await;

    let dashboard = Dashboard { origin: origin_of(&process).await, process };
    dashboard.shows(&format!("job?id={id}"), &["from dev"]).await;
    assert!(dashboard.process.stop(Signal::SIGTERM).await.status.success());
}

#[tokio::test]
async fn a_job_leads_to_its_batch_and_to_the_one_that_it_waits_for() {
    let db = Db::new().await;
    db.enqueue_many([json!({"batch": "<a>"}), json!({"batch": "b", "after_batch": "<a>", "run_if": "ended"})]).await;
    let dashboard = Dashboard::of(&db).await;
    dashboard.shows("job?id=2", &["batch?name=b", "batch?name=%3Ca%3E", "&lt;a&gt;", "run if"]).await;
    let listed = dashboard.page("jobs?batch=%3Ca%3E").await;
    assert!(listed.contains("job?id=1") && !listed.contains("job?id=2"), "{listed}");
}
