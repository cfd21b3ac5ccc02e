//! What all subcommands share: failures, logs and output.

use std::{io, net::TcpListener};

use crate::support::*;

const PASSWORD: &str = "hunter2";

/// A URL of a loopback port that nothing listens on.
fn unreachable_url() -> String {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    format!("postgres://app:{PASSWORD}@{address}/app")
}

#[tokio::test]
async fn a_bad_or_unreachable_url_gets_cause_and_remedy_without_the_password() {
    for (url, cause, remedy) in [
        (String::new(), "no database is given", "DATABASE_URL"),
        (format!("app:{PASSWORD}@127.0.0.1/app"), "no postgres:// scheme", "write it as"),
        (format!("postgres://app:{PASSWORD}@127.0.0.1:port/app"), "invalid port", "write it as"),
        (unreachable_url(), "refused", "Postgres is running"),
    ] {
        for arguments in [&["migrate"][..], &["scheduler", "--once"]] {
            let line = slotwise(arguments).env("DATABASE_URL", &url).fails().await;
            assert!(line.contains(cause) && line.contains(remedy) && !line.contains(PASSWORD), "{line}");
        }
    }
}

#[tokio::test]
async fn a_database_that_does_not_exist_is_named() {
    let url = Server::shared().postgres.url_of("absent");
    let line = slotwise(&["migrate", "--database-url", &url]).fails().await;
    assert!(line.contains(r#"database "absent" does not exist"#), "{line}");
}

#[tokio::test]
async fn an_unmigrated_database_is_answered_with_the_command_to_run() {
    let db = Db::empty().await;
    for arguments in [&["scheduler", "--once"][..], &["scheduler", "--log-level", "error"]] {
        let line = db.slotwise(arguments).fails().await;
        assert!(line.contains("run `slotwise migrate`"), "{line}");
    }
}

#[tokio::test]
async fn the_flag_outranks_the_environment() {
    let db = Db::empty().await;
    slotwise(&["migrate", "--database-url", &db.url]).env("DATABASE_URL", unreachable_url()).succeeds().await;
    assert_eq!(db.count("queued").await, 0);
}

#[tokio::test]
async fn a_usage_error_is_one_harmless_line() {
    let url = unreachable_url();
    for (arguments, expected) in [
        (&["migrat"][..], "'migrate'"),
        (&["completions"], "<SHELL>"),
        (&["migrate", "--log-format", "xml"], "text, json"),
        (&["migrate", "bell\x07\n\nand more"], "and more"),
        (&["migrate", &url], "unexpected argument"),
    ] {
        let line = slotwise(arguments).fails().await;
        assert!(line.contains(expected) && !line.contains(char::is_control) && !line.contains(PASSWORD), "{line:?}");
    }
}

#[tokio::test]
async fn help_has_examples_and_does_not_show_the_url() {
    for command in ["", "migrate", "scheduler", "dev", "demo", "completions"] {
        let help = slotwise(&["help"]).args(command.split_whitespace()).env("DATABASE_URL", unreachable_url());
        let help = help.succeeds().await.stdout;
        assert!(help.contains("Examples:") && !help.contains(PASSWORD), "{help}");
    }
}

#[tokio::test]
async fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(slotwise(&["completions", shell]).succeeds().await.stdout.contains("poll-only"));
    }
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    for arguments in [["migrate", "--print"], ["completions", "bash"]] {
        let (_, closed) = io::pipe().unwrap();
        let output = slotwise(&arguments).0.stdout(closed).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[tokio::test]
async fn logs_can_be_json_or_silenced() {
    let db = Db::new().await;
    let logged = db.run(&["migrate", "--log-format", "json"]).await;
    let event: Value = serde_json::from_str(&logged.stderr).unwrap();
    assert_eq!((&event["level"], logged.stdout.as_str()), (&json!("INFO"), ""));

    assert_eq!(db.run(&["migrate", "--log-level", "warn"]).await.stderr, "");
    assert_eq!(db.slotwise(&["migrate"]).env("RUST_LOG", "error").succeeds().await.stderr, "");
}

#[tokio::test]
async fn a_scheduler_ends_cleanly_on_either_signal() {
    let db = Db::new().await;
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let scheduler = db.spawn(&["scheduler", "--name", signal.as_str()]);
        eventually(async || db.column("select name from slotwise.schedulers").await.contains(&signal.as_str().into()))
            .await;
        assert!(scheduler.stop(signal).await.status.success());
    }
}
