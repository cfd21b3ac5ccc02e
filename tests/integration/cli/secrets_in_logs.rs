//! What logs must never hold.

use crate::support::{http::*, *};

const SECRET: &str = "the-secret-in-a-payload";

/// The logs of every kind of process, over a job's life and an outage, with every crate at its most verbose.
async fn logs_of_a_busy_day(format: &str) -> (String, Vec<String>) {
    let db = Server::dedicated().await.db().await;
    let verbose = |arguments| db.slotwise(arguments).args(["--log-format", format]).env("RUST_LOG", "trace");
    let worker = |arguments| verbose(&["worker"]).args(arguments).spawn();
    let scheduler = verbose(&["scheduler", "--listen", "127.0.0.1:0"]).spawn();
    let services = [
        worker(["--name", "echo", "--kind", "echo", "--", "sh", "-c", "cat"]),
        worker(["--name", "complain", "--kind", "complain", "--", "sh", "-c", "cat >&2; exit 1"]),
    ];
    let metrics = format!("{}/metrics", origin_of(&scheduler).await);

    let payload = json!({"card": SECRET}).to_string();
    let echoed = verbose(&["enqueue", "echo", "--wait"]).args([&payload]).succeeds().await;
    assert!(echoed.stdout.contains(SECRET));
    let failing = db.enqueue(json!({"kind": "complain", "payload": {"card": SECRET}, "max_attempts": 1})).await;
    eventually_eq(async || db.state(failing).await, "failed").await;
    assert_eq!(get(&metrics).await.status, 200);

    db.server.crash().await;
    scheduler.logs("will keep trying").await;
    db.server.start_again().await;
    scheduler.logs("answers again").await;

    let mut logs = vec![echoed.stderr];
    for service in services.into_iter().chain([scheduler]) {
        logs.push(service.stop(Signal::SIGTERM).await.stderr);
    }
    let password = db.url.split([':', '@']).nth(2).unwrap();
    (password.to_owned(), logs)
}

fn assert_no_secrets(password: &str, logs: &[String]) {
    assert!(logs.iter().any(|log| log.contains("committed a round")), "the logs are not verbose");
    for line in logs.iter().flat_map(|log| log.lines()) {
        assert!(!line.contains(SECRET) && !line.contains(password), "{line}");
    }
}

#[tokio::test]
async fn text_logs_hold_no_payload_and_no_password() {
    let (password, logs) = logs_of_a_busy_day("text").await;
    assert_no_secrets(&password, &logs);
}

#[tokio::test]
async fn json_logs_hold_no_payload_and_no_password_and_every_line_parses() {
    let (password, logs) = logs_of_a_busy_day("json").await;
    assert_no_secrets(&password, &logs);
    for line in logs.iter().flat_map(|log| log.lines()) {
        assert!(serde_json::from_str::<Value>(line).is_ok_and(|event| event["level"].is_string()), "{line}");
    }
}
