//! `SLOTWISE_SOCKET`, and the subcommands that use it.

use std::{os::unix::fs::PermissionsExt, path::PathBuf};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

use super::*;

/// Enqueues a job on a worker that runs [`WAIT`], and returns its id and its socket.
async fn running_job(db: &Db) -> (i64, PathBuf) {
    let id = db.enqueue(json!({})).await;
    eventually(async || db.job(id).await["progress"].is_string()).await;
    (id, db.job(id).await["progress"].as_str().unwrap().into())
}

const WAIT: &str = r#"slotwise progress --text "$SLOTWISE_SOCKET"; exec sleep 600"#;

async fn say(connection: &mut BufReader<UnixStream>, request: impl ToString) -> String {
    connection.write_all((request.to_string() + "\n").as_bytes()).await.unwrap();
    let mut reply = String::new();
    soon(connection.read_line(&mut reply)).await.unwrap();
    reply.trim_end().to_owned()
}

#[tokio::test]
async fn a_retry_resumes_from_its_checkpoint() {
    let script = r#"set -e
        epoch=$(slotwise checkpoint get epoch --default 0)
        slotwise checkpoint set epoch $((epoch + 1))
        printf '{\n"epoch": %s\n}\n' $epoch | slotwise progress -
        [ $epoch = 0 ] && slotwise checkpoint set file --text 'a "b"'
        [ $epoch = 2 ] || exit 1
        slotwise checkpoint get file --text"#;
    let (db, _processes) = working(&[], script).await;
    assert_eq!(result_of(&db, json!({"max_attempts": 3, "retry_delay": "0"})).await, "a \"b\"\n");
    assert_eq!(db.value("select progress from slotwise.jobs").await, json!({"epoch": 2}));
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_the_job_goes_on() {
    let (db, _processes) = working(&[], WAIT).await;
    let (id, socket) = running_job(&db).await;
    for (arguments, input, naming) in [
        (["progress", "{"].as_slice(), "", "not JSON"),
        (&["progress", "-"], r#""\u0000""#, "cannot store"),
        (&["checkpoint", "set", "", "1"], "", "name"),
        (&["checkpoint", "get", "a"], "", "no checkpoint \"a\""),
    ] {
        let line = slotwise(arguments).env("SLOTWISE_SOCKET", &socket).stdin(input).fails().await;
        assert!(line.contains(naming), "wanted {naming:?} in {line}");
    }
    let job = db.job(id).await;
    assert_eq!(json!([job["state"], job["progress"]]), json!(["running", socket]));
    assert!(slotwise(&["progress", "1"]).fails().await.contains("SLOTWISE_SOCKET is not set"));
}

#[tokio::test]
async fn one_connection_carries_many_calls_and_outlasts_bad_ones() {
    let (db, _processes) = working(&[], WAIT).await;
    let (_, socket) = running_job(&db).await;
    let _idle = UnixStream::connect(&socket).await.unwrap();
    let connection = &mut BufReader::new(UnixStream::connect(&socket).await.unwrap());
    for (request, naming) in [
        ("hello", "cannot be read"),
        (r#"{"call": "dance"}"#, "dance"),
        (r#"{"call": "checkpoint", "nmae": "a"}"#, "nmae"),
        (r#"{"call": "save_checkpoint", "name": "a"}"#, "value"),
    ] {
        let reply = say(connection, request).await;
        assert!(reply.starts_with(r#"{"error":"#) && reply.contains(naming), "wanted {naming:?} in {reply}");
    }
    assert_eq!(say(connection, json!({"call": "stop_reason"})).await, "{}");
    assert_eq!(say(connection, json!({"call": "checkpoint", "name": "a"})).await, "{}");
    for value in ["null", "123456789012345678901234567890.10", &json!("x".repeat(15 << 20)).to_string()] {
        assert_eq!(
            say(connection, format!(r#"{{"call": "save_checkpoint", "name": "a", "value": {value}}}"#)).await,
            "{}"
        );
        assert!(say(connection, json!({"call": "checkpoint", "name": "a"})).await == format!(r#"{{"value":{value}}}"#));
    }
}

#[tokio::test]
async fn a_refusal_that_quotes_the_request_is_one_short_plain_line() {
    let (db, _processes) = working(&[], WAIT).await;
    let connection = &mut BufReader::new(UnixStream::connect(running_job(&db).await.1).await.unwrap());
    let reply = say(connection, json!({"call": "\x1b[2J\n".to_owned() + &"x".repeat(100_000)})).await;
    let reply: Value = serde_json::from_str(&reply).unwrap();
    let error = reply["error"].as_str().unwrap();
    assert!(error.len() < 500 && error.contains("xxx") && !error.contains(char::is_control), "{error:?}");
}

#[tokio::test]
async fn each_job_has_a_private_socket_that_ends_with_it() {
    let db = Db::new().await;
    let worker = script_worker(&db, &["--slots", "2"], WAIT).env("TMPDIR", "/no/such/directory");
    let _processes = [worker.spawn(), db.spawn(&["scheduler"])];
    let ((first, socket), (_, other)) = (running_job(&db).await, running_job(&db).await);
    let directory = socket.parent().unwrap();
    assert!(!other.starts_with(directory));
    assert_eq!(directory.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    db.call("cancel", json!({"job_id": first})).await;
    finished(&db, first).await;
    assert!(!directory.exists());
    assert!(slotwise(&["progress", "1"]).env("SLOTWISE_SOCKET", &socket).fails().await.contains("may have ended"));
}

#[tokio::test]
async fn a_command_that_is_stopped_learns_why_and_can_save() {
    let script = r#"trap 'slotwise checkpoint set why --text "$(slotwise stop-reason)"; exit 1' TERM
        slotwise progress --text "[$(slotwise stop-reason)]"; while :; do sleep 0.1; done"#;
    let (db, _processes) = working(&["--grace-period", "1m"], script).await;
    let (id, before) = running_job(&db).await;
    assert_eq!(before.to_str(), Some("[]"));
    db.call("cancel", json!({"job_id": id})).await;
    finished(&db, id).await;
    assert_eq!(db.value(format!("select value from slotwise.checkpoints({id})")).await, "cancelled");
}
