//! The private Postgres behind `demo`, `dev` and these tests.

use std::{fs, io::ErrorKind, os::unix::fs::PermissionsExt, path::PathBuf};

use slotwise::LocalPostgres;

use crate::support::*;

async fn setting(postgres: &LocalPostgres, name: &str) -> String {
    let value = Sql::connect(&postgres.url()).await.value(format!("select current_setting('{name}')")).await;
    value.as_str().unwrap().to_owned()
}

async fn assert_psql_connects(postgres: &LocalPostgres) {
    let mut psql = std::process::Command::new(postgres.command("psql").get_program());
    psql.args([&postgres.url(), "-XAtc", "select 6 * 7"]);
    assert_eq!(Program::from(psql).succeeds().await.stdout, "42\n");
}

#[tokio::test]
async fn a_temporary_server_is_private_and_durable_and_leaves_nothing() {
    let postgres = LocalPostgres::builder().setting("cluster_name", r"it's a \ name").start().unwrap();
    for (name, expected) in [
        ("listen_addresses", ""),
        ("fsync", "on"),
        ("synchronous_commit", "on"),
        ("server_encoding", "UTF8"),
        ("cluster_name", r"it's a \ name"),
    ] {
        assert_eq!(setting(&postgres, name).await, expected);
    }
    assert_psql_connects(&postgres).await;
    let socket_directory = PathBuf::from(setting(&postgres, "unix_socket_directories").await.trim_matches('"'));
    assert_eq!(fs::metadata(&socket_directory).unwrap().permissions().mode() & 0o777, 0o700);

    let connection = Sql::connect(&postgres.url()).await;
    drop(postgres);
    assert!(connection.try_execute("select 1").await.is_err());
    assert!(!socket_directory.exists());
}

#[tokio::test]
async fn on_loopback_the_password_is_needed_and_commits_outlast_a_crash() {
    let server = Server::dedicated().await;
    let db = server.db().await;
    assert_psql_connects(&server.postgres).await;
    let wrong = db.url.replace('@', "wrong@");
    assert!(slotwise::connect(&wrong).await.unwrap_err().to_string().contains("password authentication failed"));

    db.execute("create table kept as select 7 as number").await;
    server.crash().await;
    assert!(slotwise::connect(&db.url).await.is_err());
    server.start_again().await;
    assert_eq!(db.value("select number from kept").await, 7);
}

#[tokio::test]
async fn kept_data_may_lie_at_any_path_and_serves_one_server_at_a_time() {
    let parent = open_directory();
    for name in ["José's data & 100%", &"long, ".repeat(30)] {
        let start = || LocalPostgres::builder().keep_in(parent.path().join(name)).start();
        let first = start().unwrap();
        Sql::connect(&first.url()).await.execute("create table kept as select 7 as number").await;
        assert_eq!(start().unwrap_err().kind(), ErrorKind::ResourceBusy);
        assert_psql_connects(&first).await;
        drop(first);

        let second = start().unwrap();
        assert_eq!(Sql::connect(&second.url()).await.value("select number from kept").await, 7);
    }
}

#[test]
fn a_failed_start_gives_the_reason_from_the_log() {
    let error = LocalPostgres::builder().setting("no_such_setting", 1).start().unwrap_err().to_string();
    assert!(error.contains("no_such_setting") && !error.contains('\n'), "{error}");
}
