//! `put-daemon --wait`, `endpoints`, `copies`, a daemon's logs, and service discovery.

use crate::support::{http::*, *};

const PUT: [&str; 5] = ["put-daemon", "llm", KIND, "--replicas=1", "--wait-for-ready"];

async fn next_held(worker: &SqlWorker) -> Value {
    eventually_eq(async || worker.held().await.len(), 1).await;
    worker.only_held().await
}

/// The daemon "llm" with a copy at each address, on workers "a", "b" and so on.
async fn serving(db: &Db, addresses: &[Option<&str>]) -> Vec<SqlWorker> {
    db.run(&["put-daemon", "llm", KIND]).await;
    let mut workers = Vec::new();
    for (name, address) in ('a'..).zip(addresses) {
        let worker = db.worker(&name.to_string(), json!({})).await;
        db.round().await;
        assert!(worker.report("set_ready", &worker.only_held().await, json!({"address": address})).await);
        workers.push(worker);
    }
    workers
}

async fn writes(worker: &SqlWorker, text: &str) {
    assert!(worker.report("append_log", &next_held(worker).await, json!({"text": text})).await);
}

#[tokio::test]
async fn the_flags_reach_the_definition() {
    let db = Db::new().await;
    db.slotwise(&PUT).args(["--drain-delay=1500ms", "--prefers=zone=a:5"]).succeeds().await;
    let daemon = db.run(&["daemons", "--json"]).await.json()[0].take();
    let shown = ["replicas", "wait_for_ready", "drain_delay", "prefers"].map(|column| daemon[column].clone());
    assert_eq!(json!(shown), json!([1, true, 1.5, {"zone=a": 5}]));
    let refused = db.slotwise(&["put-daemon", "llm", KIND, "--replicas", "-1"]).finish().await;
    assert!(!refused.status.success() && refused.stderr.contains("--replicas"), "{refused:?}");
}

#[tokio::test]
async fn wait_follows_a_roll_out_to_its_end_or_its_stall() {
    let db = Db::new().await;
    let a = db.worker("a", json!({})).await;
    let timed_out = db.slotwise(&PUT).args(["--wait", "--timeout=0s"]).finish().await;
    assert!(timed_out.status.code() == Some(124) && timed_out.stderr.contains("scheduler"), "{timed_out:?}");

    let _scheduler = db.spawn(&["scheduler"]);
    let mut waiting = db.slotwise(&PUT).args(["--wait"]).spawn();
    let held = next_held(&a).await;
    waiting.logs("0 of 1 copies up").await;
    assert!(waiting.is_running());
    assert!(a.report("set_ready", &held, json!({})).await);
    let settled = waiting.finish().await;
    assert!(settled.status.success() && settled.stdout.contains("1 of 1 copies up"), "{settled:?}");

    let b = db.worker("b", json!({})).await;
    let waiting = db.slotwise(&PUT).args(["2", "--wait"]).spawn();
    assert!(b.fail(&next_held(&b).await, "no such model").await);
    let stalled = waiting.finish().await;
    assert!(stalled.status.code() == Some(1) && stalled.stderr.contains("no such model"), "{stalled:?}");
}

#[tokio::test]
async fn endpoints_and_copies_are_listed_for_one_daemon_or_all() {
    let db = Db::new().await;
    let workers = serving(&db, &[Some("a:80"), Some("b:80")]).await;
    assert!(workers[1].report("set_ready", &workers[1].only_held().await, json!({"ready": false})).await);
    db.run(&["put-daemon", "other", "other"]).await;
    for (command, view) in [("endpoints", "endpoints"), ("copies", "daemon_copies")] {
        let keys = |row: &Value| Vec::from_iter(row.as_object().unwrap().keys().cloned());
        let row = db.row(format!("select * from slotwise.{view} limit 1")).await;
        assert_eq!(keys(&db.run(&[command, "--json"]).await.json()[0]), keys(&row));
        assert_eq!(db.run(&[command, "other", "--json"]).await.json(), json!([]));
        assert!(db.slotwise(&[command, "mistyped"]).fails().await.contains("mistyped"));
    }
    assert_eq!(db.run(&["endpoints", "llm"]).await.stdout, "DAEMON  WORKER  ADDRESS\nllm     a       a:80\n");
    assert!(db.run(&["copies", "llm"]).await.stdout.contains("unready"));
}

#[tokio::test]
async fn logs_takes_a_daemons_name_and_follows_its_restarts() {
    let db = Db::new().await;
    let workers = serving(&db, &[None, None]).await;
    writes(&workers[0], "one\n").await;
    writes(&workers[1], "two\n").await;
    assert_eq!(db.run(&["logs", "llm"]).await.stdout, "[a] one\n[b] two\n");
    assert_eq!(db.run(&["logs", "llm", "--worker=b"]).await.stdout, "two\n");
    assert_eq!(db.run(&["logs", "llm", "--worker=b", "--json"]).await.json()["worker"], "b");
    assert!(db.slotwise(&["logs", "mistyped"]).fails().await.contains("mistyped"));

    let (_scheduler, following) = (db.spawn(&["scheduler"]), db.spawn(&["logs", "-f", "llm"]));
    following.first_line().await;
    assert!(workers[0].fail(&workers[0].only_held().await, "crashed").await);
    writes(&workers[0], "three\n").await;
    eventually(async || following.stdout().contains("three")).await;
    db.run(&["stop-daemon", "llm"]).await;
    for worker in &workers {
        writes(worker, "bye").await;
        assert!(worker.complete(&worker.only_held().await).await);
    }
    let followed = following.finish().await;
    let mut lines = Vec::from_iter(followed.stdout.lines());
    lines.sort_unstable();
    assert!(followed.status.success(), "{followed:?}");
    assert_eq!(lines, ["[a] bye", "[a] one", "[a] three", "[b] bye", "[b] two"]);
}

#[tokio::test]
async fn prometheus_discovers_the_copies_that_have_an_address() {
    let db = Db::new().await;
    let _workers = serving(&db, &[Some("a:80"), Some("https://b:443/v1"), None]).await;
    let scheduler = db.spawn(&["scheduler", "--listen", "127.0.0.1:0"]);
    let origin = origin_of(&scheduler).await;
    let groups = json!([
        {"targets": ["a:80"], "labels": {"daemon": "llm", "worker": "a"}},
        {"targets": ["b:443"], "labels": {"daemon": "llm", "worker": "b", "__scheme__": "https"}},
    ]);
    eventually_eq(async || get(format!("{origin}/endpoints")).await.status, 200).await;
    for (query, expected) in [("", &groups), ("?daemon=llm", &groups), ("?daemon=other", &json!([]))] {
        let reply = get(format!("{origin}/endpoints{query}")).await;
        assert!(reply.status == 200 && reply.head.contains("content-type: application/json"), "{reply:?}");
        assert_eq!(&serde_json::from_str::<Value>(&reply.body).unwrap(), expected);
    }
}
