//! docker-compose.yml

use super::{ROOT, arguments, tool};
use crate::support::{Db, Value, eventually_eq, json};

/// Only reads the file, and calls no engine.
async fn services() -> Value {
    let config =
        tool("docker-compose").args(["--file", &format!("{ROOT}/docker-compose.yml"), "config", "--format=json"]);
    let config = config.env("HOME", env!("CARGO_TARGET_TMPDIR")).succeeds().await;
    assert_eq!(config.stderr, "");
    config.json()["services"].take()
}

#[tokio::test]
#[ignore = "needs docker-compose; `make test-full` runs it"]
async fn its_ports_are_on_loopback() {
    let services = services().await;
    let ports = services.as_object().unwrap().values().filter_map(|service| service["ports"].as_array()).flatten();
    assert_eq!(ports.map(|port| &port["host_ip"]).collect::<Vec<_>>(), ["127.0.0.1"; 2]);
}

#[tokio::test]
#[ignore = "needs docker-compose; `make test-full` runs it"]
async fn its_commands_make_an_installation_that_runs_a_job() {
    let (services, db) = (services().await, Db::empty().await);
    let command = |service: &str| arguments(&services[service]["command"]);
    db.run(&command("migrate")).await;
    let running =
        ["dashboard", "scheduler", "scheduler", "cpu-worker", "gpu-worker"].map(|name| db.spawn(&command(name)));
    running[0].logs("the dashboard is at").await;
    eventually_eq(async || db.value("select count(*) from slotwise.workers").await, 2).await;

    let job = db.run(&["enqueue", "echo", r#"{"hello": "gpu"}"#, "--resource", "gpu=1", "--wait"]).await;
    assert_eq!(
        (job.json(), db.value("select worker from slotwise.jobs").await),
        (json!({"hello": "gpu"}), json!("gpu-1"))
    );
}
