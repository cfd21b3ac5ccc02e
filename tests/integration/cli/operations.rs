//! The commands that inspect and administer.

use crate::support::{Db, KIND, SqlWorker, Value, eventually, json, merged};

const HOSTILE: &str = "\u{1b}[2J\u{9b}31m\u{202e}\r\u{7}";

const LISTINGS: [&str; 12] = [
    "jobs",
    "workers",
    "devices",
    "queues",
    "pools",
    "schedulers",
    "sticky-bindings",
    "demand",
    "daemons",
    "schedules",
    "health",
    "throughput",
];

/// Puts a row in every view, with `text` wherever users' text goes. Job 1 has failed, and job 2 waits.
async fn fill_every_view(db: &Db, text: &str) -> SqlWorker {
    let worker = db.worker(text, json!({"kinds": [text], "labels": {"zone": text}, "devices": {text: [text]}})).await;
    let job = json!({"kind": text, "queue": text, "tenant": text, "payload": [text], "sticky_key": text});
    db.enqueue(merged(job, json!({"max_attempts": 1}))).await;
    db.round().await;
    worker.fail(&worker.only_held().await, &format!("{text}\n{text}")).await;
    db.enqueue(json!({"kind": text, "requires": "vram>=40"})).await;
    db.run(&["put-daemon", text, text, "--requires", "gpu"]).await;
    db.run(&["put-schedule", text, "0 0 1 1 *", text]).await;
    db.run(&["configure-pool", "default", "--min-workers", "5"]).await;
    db.round().await;
    worker
}

#[tokio::test]
async fn the_json_of_a_listing_has_the_columns_of_its_view() {
    let db = Db::new().await;
    let _worker = fill_every_view(&db, "plain").await;
    let _scheduler = db.spawn(&["scheduler"]);
    eventually(async || !db.rows("select from slotwise.schedulers, slotwise.throughput").await.is_empty()).await;
    let keys = |row: &Value| row.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    for listing in LISTINGS {
        let row = db.row(format!("select * from slotwise.{} limit 1", listing.replace('-', "_"))).await;
        assert_eq!(keys(&db.run(&[listing, "--json"]).await.json()[0]), keys(&row), "{listing}");
    }
}

#[tokio::test]
async fn users_text_cannot_drive_the_terminal() {
    let db = Db::new().await;
    let _worker = fill_every_view(&db, HOSTILE).await;
    let others: [&[&str]; 5] = [&["status"], &["job", "1"], &["job", "2"], &["explain", "2"], &["drain", HOSTILE]];
    for command in LISTINGS.iter().map(std::slice::from_ref).chain(others) {
        for format in [None, Some("--json")] {
            let printed = db.slotwise(command).args(format).succeeds().await.stdout;
            assert!(!printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r', '\u{7}']), "{command:?}: {printed:?}");
        }
    }
    assert_eq!(db.run(&["workers", "--json"]).await.json()[0]["name"], HOSTILE);
}

#[tokio::test]
async fn a_table_is_aligned_and_wraps_to_the_terminal() {
    let db = Db::new().await;
    let labels = json!({"arch": "aarch64", "gpu": "h100", "region": "eu-central", "vram": 80});
    let _first = db.worker("gpu-1", json!({"slots": 16, "labels": labels})).await;
    let _second = db.worker("tiny", json!({})).await;
    let table = db.slotwise(&["workers"]).env("COLUMNS", "54").succeeds().await.stdout;
    let expected = "\
WORKER  STATUS  SLOTS  KINDS
gpu-1   idle     0/16  task
  labels:  arch=aarch64, gpu=h100, region=eu-central,
           vram=80
tiny    idle      0/1  task
";
    assert_eq!(table, expected);
    assert_eq!(
        db.slotwise(&["workers"]).env("COLUMNS", "").succeeds().await.stdout.lines().count(),
        3,
        "in a pipe, a row is one line"
    );
}

#[tokio::test]
async fn a_job_is_shown_with_its_attempts() {
    let db = Db::new().await;
    let worker = db.worker("gpu-1", json!({})).await;
    let id = db.enqueue(json!({"max_attempts": 1})).await.to_string();
    db.round().await;
    worker.fail(&worker.only_held().await, "out of ink").await;

    let shown = db.slotwise(&["job", &id]).env("COLUMNS", "100").succeeds().await.stdout;
    let attempt = shown.lines().last().unwrap();
    assert!(["gpu-1", "failed", "out of ink"].iter().all(|cell| attempt.contains(cell)), "{shown}");
    assert_eq!(db.run(&["job", &id, "--json"]).await.json()["attempts"][0]["outcome"], "failed");
    assert!(db.run(&["explain", &id]).await.stdout.contains(&format!("run: slotwise retry {id}")));
    assert!(db.slotwise(&["job", "404"]).fails().await.contains("job 404 does not exist"));
}

#[tokio::test]
async fn cancel_and_retry_take_ids_or_conditions_but_never_nothing() {
    let db = Db::new().await;
    db.enqueue_many([json!({}), json!({"queue": "mail"}), json!({"queue": "mail"})]).await;
    assert!(db.slotwise(&["cancel"]).fails().await.contains("--all"));
    assert!(db.slotwise(&["retry", "1"]).fails().await.contains("job 1 is queued"));
    assert_eq!(db.run(&["cancel", "--queue", "mail"]).await.stdout, "Cancelled 2 jobs.\n");
    assert_eq!(db.run(&["jobs", "--state", "queued", "--json"]).await.json().as_array().unwrap().len(), 1);

    let error = db.slotwise(&["cancel", "404", "2", "1"]).fails().await;
    assert!(error.contains("job 404 does not exist; job 2 is cancelled"), "{error}");
    assert_eq!(db.state(1).await, "cancelled");
    assert_eq!(db.run(&["retry", "--all", "--json"]).await.json(), json!({"retried": 3}));
}

#[tokio::test]
async fn a_worker_is_drained_resumed_relabelled_and_evicted_by_name() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"labels": {"old": 1}})).await;
    db.run(&["set-labels", "a", "vram=80"]).await;
    assert_eq!(worker.row().await["labels"], json!({"vram": 80}));
    for (command, status) in [("drain", "draining"), ("resume", "idle"), ("evict", "offline")] {
        db.run(&[command, "a"]).await;
        assert_eq!(worker.row().await["status"], status);
        assert!(db.slotwise(&[command, "nobody"]).fails().await.contains("nobody"));
    }
}

#[tokio::test]
async fn a_queue_is_configured_reset_paused_and_resumed() {
    let db = Db::new().await;
    db.run(&["configure-queue", "mail", "--rate-limit", "5", "--retention", "2h"]).await;
    let queue = db.run(&["configure-queue", "mail", "--reset", "rate-limit", "--json"]).await.json();
    assert_eq!((&queue["rate_limit"], &queue["retention"]), (&Value::Null, &json!(7200.0)));
    for (command, paused) in [("pause-queue", true), ("resume-queue", false)] {
        db.run(&[command, "mail"]).await;
        assert_eq!(db.value("select paused from slotwise.queues where name = 'mail'").await, paused);
    }
}

#[tokio::test]
async fn what_was_defined_can_be_removed_once() {
    let db = Db::new().await;
    let _worker = fill_every_view(&db, "thing").await;
    for command in ["drop-schedule", "unbind", "stop-daemon"] {
        db.run(&[command, "thing"]).await;
        db.round().await;
        assert!(db.slotwise(&[command, "thing"]).fails().await.contains("thing"));
    }
    assert!(db.slotwise(&["put-schedule", "bad", "61 * * * *", KIND]).fails().await.contains("cron"));
}

#[tokio::test]
async fn a_role_is_told_how_to_get_access() {
    let db = Db::new().await;
    let (role, url) = db.role("app").await;
    let enqueue = || db.slotwise(&["enqueue", KIND]).env("DATABASE_URL", &url);
    assert!(enqueue().fails().await.contains("grant_access"));
    db.run(&["grant-access", &role, "producer"]).await;
    enqueue().succeeds().await;
}
