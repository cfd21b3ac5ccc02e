//! `slotwise scheduler --listen`

use std::process::Command;

use crate::{
    faults::rig::PgBouncer,
    support::{http::*, *},
};

struct Replica {
    origin: String,
    process: Process,
}

impl Replica {
    async fn start(url: &str, flags: &[&str]) -> Self {
        let process = slotwise(&["scheduler", "--listen", "127.0.0.1:0"]).args(flags).env("DATABASE_URL", url).spawn();
        let replica = Self { origin: origin_of(&process).await, process };
        eventually_eq(async || replica.status("/readyz").await, 200).await;
        replica
    }

    async fn status(&self, path: &str) -> u16 {
        get(format!("{}{path}", self.origin)).await.status
    }

    async fn scrape(&self) -> String {
        let reply = get(format!("{}/metrics", self.origin)).await;
        assert_eq!(reply.status, 200);
        reply.body
    }

    /// Waits until `series` has `value`, and returns that scrape.
    async fn shows(&self, series: &str, value: f64) -> String {
        let mut scrape = String::new();
        let probe = async || {
            scrape = self.scrape().await;
            values(&scrape, series)
        };
        eventually_eq(probe, [value]).await;
        scrape
    }
}

/// The values of the series that start with `prefix`.
fn values(scrape: &str, prefix: &str) -> Vec<f64> {
    let lines = scrape.lines().filter(|line| line.starts_with(prefix));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

async fn check_with_promtool(scrape: &str) {
    Program::from(Command::new("promtool")).args(["check", "metrics"]).stdin(scrape).succeeds().await;
}

#[tokio::test]
async fn metrics_follow_the_fleet_the_queues_and_the_outcomes() {
    let db = Db::new().await;
    let replica = Replica::start(&db.url, &[]).await;
    let worker = db.worker("a", json!({"slots": 7, "resources": {"cpu": 4}})).await;
    db.enqueue_many(vec![json!({"resources": {"cpu": "500m"}, "max_attempts": 1}); 5]).await;
    db.enqueue(json!({"queue": "gpu", "requires": "gpu"})).await;
    eventually_eq(async || worker.held().await.len(), 5).await;
    let held = worker.held().await;
    assert!(worker.complete(&held[0]).await && worker.complete(&held[1]).await && worker.fail(&held[2], "no").await);

    for (series, value) in [
        (r#"slotwise_slots{pool="default"}"#, 7.0),
        (r#"slotwise_free_slots{pool="default"}"#, 5.0),
        (r#"slotwise_resources{pool="default",resource="cpu"}"#, 4.0),
        (r#"slotwise_free_resources{pool="default",resource="cpu"}"#, 3.0),
        (r#"slotwise_workers{pool="default",status="active"}"#, 1.0),
        (r#"slotwise_running_jobs{pool="default",queue="default"}"#, 2.0),
        (r#"slotwise_queued_jobs{pool="default",queue="gpu"}"#, 1.0),
        (r#"slotwise_waiting_jobs{pool="default",reason="labels"}"#, 1.0),
        (r#"slotwise_attempts_total{outcome="completed"}"#, 2.0),
        (r#"slotwise_attempts_total{outcome="failed"}"#, 1.0),
        (r#"slotwise_attempts_total{outcome="lost"}"#, 0.0),
        (r#"slotwise_failed_attempts_total{queue="default",kind="task",outcome="failed"}"#, 1.0),
        (r#"slotwise_problems{problem="failing_queue"}"#, 0.0),
        (r#"slotwise_wait_seconds_count{queue="default"}"#, 5.0),
        (r#"slotwise_problems{problem="no_scheduler"}"#, 0.0),
        ("slotwise_database_up", 1.0),
    ] {
        replica.shows(series, value).await;
    }
    let scrape = replica.scrape().await;
    assert!(values(&scrape, r#"slotwise_round_seconds_count{pool="default"}"#)[0] >= 1.0);
    assert!(values(&scrape, r#"slotwise_oldest_wait_seconds{pool="default",queue="gpu"}"#)[0] > 0.0);
    check_with_promtool(&scrape).await;
}

#[tokio::test]
async fn metrics_show_what_is_held_against_guarantees_and_who_was_preempted() {
    let db = Db::new().await;
    let replica = Replica::start(&db.url, &[]).await;
    let worker = db.worker("a", json!({"slots": 9, "resources": {"gpu": 4, "memory": "1Mi"}})).await;
    db.call("configure_queue", json!({"queue": "blue", "guarantee": {"gpu": 2, "memory": "1Ki"}})).await;
    db.enqueue(json!({"queue": "red", "resources": {"gpu": 4}, "preemptible": true})).await;
    let held = |queue| format!(r#"slotwise_held_resources{{pool="default",queue="{queue}",resource="gpu"}}"#);
    replica.shows(&held("red"), 4.0).await;
    replica.shows(&held("blue"), 0.0).await;
    replica.shows(r#"slotwise_guaranteed_resources{pool="default",queue="blue",resource="memory"}"#, 1024.0).await;

    db.enqueue(json!({"queue": "blue", "resources": {"gpu": 1}})).await;
    eventually(async || worker.heartbeat().await["stop"] != json!([])).await;
    assert!(worker.fail(&worker.only_held().await, "stopped").await);
    replica.shows(&held("blue"), 1.0).await;
    let scrape = replica.shows(r#"slotwise_preemptions_total{queue="red"}"#, 1.0).await;
    assert!(values(&scrape, "slotwise_failed_attempts_total").is_empty(), "{scrape}");
    check_with_promtool(&scrape).await;
}

#[tokio::test]
async fn the_guarantees_of_many_queues_and_resources_make_a_bounded_scrape() {
    let db = Db::new().await;
    db.execute(
        "select slotwise.configure_queue('q' || n, guarantee => (select jsonb_object_agg('r' || r, 1) from generate_series(1, 40) r))
         from generate_series(1, 120) n",
    )
    .await;
    let replica = Replica::start(&db.url, &[]).await;
    let scrape = replica.shows(r#"slotwise_view_up{view="queues"}"#, 1.0).await;
    let guaranteed = values(&scrape, "slotwise_guaranteed_resources{");
    assert!(guaranteed.len() <= 500 + 101, "{} series", guaranteed.len());
    assert_eq!(guaranteed.iter().sum::<f64>(), 4800.0);
}

#[tokio::test]
async fn any_number_of_odd_names_makes_a_bounded_and_valid_scrape() {
    let db = Db::new().await;
    let name = |number| format!("\"}} 1\n\\ é {number}");
    let resources: serde_json::Map<_, _> = (0..50).map(|number| (format!("r{number}"), json!(1))).collect();
    let _worker = db.worker("a", json!({"slots": 300, "resources": resources})).await;
    db.enqueue_many((0..300).map(|number| json!({"queue": name(number)}))).await;
    let replica = Replica::start(&db.url, &[]).await;

    replica.shows(r#"slotwise_wait_seconds_count{queue="(other)"}"#, 200.0).await;
    let scrape = replica.shows(r#"slotwise_running_jobs{pool="default",queue="(other)"}"#, 200.0).await;
    for (gauge, series, sum) in [("slotwise_running_jobs{", 101, 300.0), ("slotwise_resources{", 33, 50.0)] {
        let values = values(&scrape, gauge);
        assert_eq!((values.len(), values.iter().sum()), (series, sum), "{gauge}");
    }
    check_with_promtool(&scrape).await;
}

#[tokio::test]
async fn failures_are_told_apart_by_a_bounded_number_of_queues_and_kinds() {
    let db = Db::new().await;
    let replica = Replica::start(&db.url, &[]).await;
    let kinds = Vec::from_iter((0..150).map(|number| format!("\"}} 1\n\\ é {number}")));
    let _worker = db.worker("a", json!({"slots": 300, "kinds": kinds})).await;
    let jobs =
        ["mail", "video"].iter().flat_map(|queue| kinds.iter().map(move |kind| json!({"queue": queue, "kind": kind})));
    db.enqueue_many(jobs).await;
    eventually_eq(async || db.count("running").await, 300).await;
    db.call("evict_worker", json!({"name": "a"})).await;

    for queue in ["mail", "video"] {
        let series = format!(r#"slotwise_failed_attempts_total{{queue="{queue}",kind="#);
        eventually_eq(async || values(&replica.scrape().await, &series).iter().sum::<f64>(), 150.0).await;
    }
    let scrape = replica.scrape().await;
    assert!((201..=202).contains(&values(&scrape, "slotwise_failed_attempts_total").len()), "{scrape}");
    check_with_promtool(&scrape).await;
}

#[tokio::test]
async fn the_alerts_of_the_manual_are_valid_and_name_only_metrics_that_it_describes() {
    let (described, alerts) =
        include_str!("../../docs/reference/monitoring.md").split_once("| To alert when |").unwrap();
    let rows = alerts.lines().skip(2).take_while(|line| line.starts_with('|'));
    let expressions = Vec::from_iter(rows.map(|row| row.rsplit('`').nth(1).unwrap().replace("\\|", "|")));
    let words = expressions.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    for metric in words.filter(|word| word.starts_with("slotwise_")) {
        assert!(described.contains(&format!("`{metric}`")), "{metric}");
    }
    let rules =
        Vec::from_iter((0..).zip(&expressions).map(|(n, text)| json!({"alert": format!("A{n}"), "expr": text})));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"groups": [{"name": "slotwise", "rules": rules}]}).to_string()).unwrap();
    Program::from(Command::new("promtool")).args(["check", "rules"]).args([file.path()]).succeeds().await;
}

#[tokio::test]
async fn through_an_outage_it_is_alive_but_not_ready_and_keeps_its_counters() {
    let db = Server::dedicated().await.db().await;
    let replica = Replica::start(&db.url, &[]).await;
    let _worker = db.worker("a", json!({"slots": 3})).await;
    db.enqueue(json!({})).await;
    replica.shows("slotwise_free_slots", 2.0).await;

    db.server.crash().await;
    eventually_eq(async || replica.status("/readyz").await, 503).await;
    assert_eq!(replica.status("/healthz").await, 200);
    let scrape = replica.shows("slotwise_database_up", 0.0).await;
    assert_eq!(values(&scrape, "slotwise_wait_seconds_count"), [1.0]);
    assert!(!scrape.contains("slotwise_free_slots"), "{scrape}");
    check_with_promtool(&scrape).await;

    db.server.start_again().await;
    eventually_eq(async || replica.status("/readyz").await, 200).await;
    replica.shows("slotwise_free_slots", 2.0).await;
}

#[tokio::test]
async fn a_view_that_hangs_costs_a_scrape_only_its_own_gauges() {
    let db = Db::new().await;
    let _worker = db.worker("a", json!({"slots": 3})).await;
    let replica = Replica::start(&db.url, &[]).await;
    let lock = db.begin().await;
    lock.execute("alter view slotwise.queues owner to current_user").await;

    let scrape = replica.shows(r#"slotwise_view_up{view="queues"}"#, 0.0).await;
    assert_eq!(values(&scrape, "slotwise_free_slots"), [3.0]);

    lock.rollback().await;
    replica.shows(r#"slotwise_view_up{view="queues"}"#, 1.0).await;
}

#[tokio::test]
async fn a_read_that_is_given_up_ends_on_the_server() {
    let db = Db::new().await;
    let replica = Replica::start(&db.url, &[]).await;
    let lock = db.begin().await;
    lock.execute("alter view slotwise.queues owner to current_user").await;
    let waiting = "select count(*) from pg_locks where not granted and relation = 'slotwise.queues'::regclass
        and database = (select oid from pg_database where datname = current_database())";

    replica.scrape().await;
    eventually_eq(async || db.value(waiting).await, 1).await;
    eventually_eq(async || db.value(waiting).await, 0).await;
}

#[tokio::test]
async fn gauges_are_read_through_a_transaction_mode_pooler() {
    let db = Server::dedicated().await.db().await;
    let pooler = PgBouncer::before(&db).await;
    let replica = Replica::start(&pooler.url, &["--poll-only"]).await;
    let _worker = db.worker("a", json!({"slots": 3})).await;
    for free_slots in [2.0, 1.0, 0.0] {
        db.enqueue(json!({})).await;
        let scrape = replica.shows("slotwise_free_slots", free_slots).await;
        assert_eq!(values(&scrape, "slotwise_view_up"), [1.0; 4]);
    }
}

#[tokio::test]
async fn it_serves_nothing_else_and_stops_on_a_signal() {
    let db = Db::new().await;
    let replica = Replica::start(&db.url, &[]).await;
    for path in ["/", "/jobs", "/metrics/"] {
        assert_eq!(replica.status(path).await, 404, "{path}");
    }
    assert!(replica.process.stop(Signal::SIGTERM).await.status.success());
}

#[tokio::test]
async fn an_address_that_is_taken_or_malformed_is_refused_with_the_remedy() {
    let db = Db::new().await;
    let holder = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (address, remedy) in [(&*holder.local_addr().unwrap().to_string(), "another port"), ("9568", "such as")] {
        let line = db.slotwise(&["scheduler", "--listen", address]).fails().await;
        assert!(line.contains(address) && line.contains(remedy), "{line}");
    }
}
