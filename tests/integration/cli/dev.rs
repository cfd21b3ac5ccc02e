//! `slotwise dev`

use std::path::Path;

use crate::support::*;

fn dev(directory: &Path) -> Program {
    slotwise(&["dev"]).env("SLOTWISE_DATA_DIR", directory)
}

fn postgres_runs_in(directory: &Path) -> bool {
    directory.join("cluster/data/postmaster.pid").exists()
}

#[tokio::test]
async fn it_places_jobs_stops_postgres_on_ctrl_c_and_keeps_the_data() {
    let directory = open_directory();
    let first = dev(directory.path()).spawn();
    let url = first.first_line().await;
    let sql = Sql::connect(&url).await;
    sql.call("register_worker", json!({"name": "laptop", "kinds": [KIND]})).await;
    let id = sql.enqueue(json!({"payload": "kept"})).await;
    eventually_eq(async || sql.state(id).await, "running").await;
    assert!(postgres_runs_in(directory.path()));

    first.press_ctrl_c();
    assert!(first.finish().await.status.success());
    assert!(!postgres_runs_in(directory.path()));

    let second = dev(directory.path()).spawn();
    assert_eq!(second.first_line().await, url);
    assert_eq!(Sql::connect(&url).await.job(id).await["payload"], "kept");
    second.stop(Signal::SIGTERM).await;
}

#[tokio::test]
async fn a_second_one_is_refused_and_postgres_does_not_outlive_a_killed_one() {
    let directory = open_directory();
    let first = dev(directory.path()).spawn();
    let sql = Sql::connect(&first.first_line().await).await;

    let line = dev(directory.path()).fails().await;
    assert!(line.contains("already running"), "{line}");
    assert_eq!(sql.count("queued").await, 0);
    assert!(postgres_runs_in(directory.path()));

    first.signal(Signal::SIGKILL);
    eventually(async || !postgres_runs_in(directory.path())).await;
}

#[tokio::test]
async fn without_the_server_programs_it_says_how_to_install_them() {
    let directory = open_directory();
    let line = dev(directory.path()).env("PG_BIN", directory.path()).fails().await;
    let (problem, command) = line.split_once("install them with: ").expect(&line);
    assert!(problem.contains("PG_BIN") && command.contains("postgresql") && !command.contains(" or "), "{line}");
}
