//! `slotwise run`, mostly with the test as the worker.

use std::{ffi::OsStr, io, os::unix::ffi::OsStrExt};

use super::*;

const ONLY_JOB: i64 = 1;

async fn accepting(db: &Db) -> SqlWorker {
    db.worker("a", json!({"kinds": ["slotwise.command"], "slots": 2})).await
}

/// Places the job that `run` has enqueued, or is about to.
async fn start(db: &Db, worker: &SqlWorker) -> Value {
    eventually_eq(async || db.count("queued").await, 1).await;
    db.round().await;
    worker.held().await.remove(0)
}

#[tokio::test]
async fn a_client_gets_the_output_and_the_status_of_exactly_its_arguments() {
    let db = Db::new().await;
    let url = db.url_with_access("client", "client").await;
    let _fleet = [db.spawn(&["scheduler"]), db.spawn(&["worker", "--accept-commands"])];
    let arguments = ["", "a b", "$HOME;*", "--detach", "--", "\"'\\", "é\n\x1b]0;t\x07"];
    let script = r#"printf '<%s>' "$@"; exit 7"#;
    let run = db.slotwise(&["run", "--", "sh", "-c", script, "sh"]).args(arguments).env("DATABASE_URL", &url);
    let finished = run.finish().await;
    assert_eq!(finished.stdout, arguments.map(|argument| format!("<{argument}>")).concat());
    assert!(finished.status.code() == Some(7) && !finished.stderr.contains("error"), "{finished:?}");
    assert_eq!(db.outcomes(ONLY_JOB).await, ["failed"]);

    assert_eq!(db.run(&["run", "--", "sh", "-c", "echo oops >&2"]).await.stdout, "oops\n");
    let missing = db.slotwise(&["run", "--", "no-such-program"]).finish().await;
    assert!(missing.status.code() == Some(127) && missing.stderr.contains("no-such-program"), "{missing:?}");
}

#[tokio::test]
async fn detached_it_prints_the_id_and_its_own_errors_store_nothing() {
    let db = Db::new().await;
    let not_text = db.slotwise(&["run", "--", "cat"]).args([OsStr::from_bytes(b"caf\xe9")]);
    assert_exits(&not_text.finish().await, 125, r#"argument 1 of the command, "caf\xE9", is not UTF-8"#);
    assert_exits(&db.slotwise(&["run", "--requires", "a=(", "--", "true"]).finish().await, 125, "requires");
    assert_exits(&slotwise(&["run", "--", "true"]).finish().await, 125, "no database");
    assert_eq!(db.count("queued").await, 0);

    let id = db.run(&["run", "--detach", "--max-attempts", "3", "--", "ls", "-l"]).await.json();
    let job = db.row(format!("select kind, payload, max_attempts from slotwise.jobs where id = {id}")).await;
    assert_eq!(job, json!({"kind": "slotwise.command", "payload": {"argv": ["ls", "-l"]}, "max_attempts": 3}));
}

#[tokio::test]
async fn each_reason_to_wait_is_said_once_and_the_log_comes_as_it_is_written() {
    let db = Db::new().await;
    let run = db.spawn(&["run", "--", "train"]);
    run.logs("(no_scheduler)").await;
    let _scheduler = db.spawn(&["scheduler"]);
    run.logs("slotwise worker --accept-commands").await;
    let worker = accepting(&db).await;
    run.logs("has started").await;

    let held = worker.only_held().await;
    write_log(&worker, &held, "epoch 1").await;
    prints(&run, "epoch 1").await;
    write_log(&worker, &held, "\r\n").await;
    worker.complete(&held).await;
    let finished = run.finish().await;
    assert_eq!((finished.status.code(), finished.stdout.as_str()), (Some(0), "epoch 1\r\n"));
    assert_eq!(finished.stderr.lines().count(), 3, "{}", finished.stderr);
}

#[tokio::test]
async fn an_end_that_is_not_the_commands_has_its_own_status() {
    for (flags, code, saying) in [
        (&["--schedule-timeout", "0s"][..], 122, "expired"),
        (&[], 123, "lost"),
        (&["--timeout", "1ms"], 124, "timed out"),
        (&["--gang", "2"], 9, ""),
        (&[], 126, "no status"),
        (&[], 130, "cancelled"),
    ] {
        let db = Db::new().await;
        let worker = accepting(&db).await;
        let url = db.url_with_access("client", "client").await;
        let run = db.slotwise(&["run"]).args(flags).args(["--", "train"]).env("DATABASE_URL", url).spawn();
        eventually_eq(async || db.count("queued").await, 1).await;
        db.round().await;
        match code {
            123 => drop(db.call("evict_worker", json!({"name": "a"})).await),
            126 => assert!(worker.fail(&worker.only_held().await, "no status").await),
            130 => drop(db.call("cancel", json!({"job_id": ONLY_JOB})).await),
            _ => {}
        }
        db.round().await;
        for (held, status) in worker.held().await.iter().rev().zip([9, 143]) {
            worker.report("fail", held, json!({"error": "killed", "exit_status": status})).await;
        }
        db.round().await;
        assert_exits(&run.finish().await, code, saying);
    }
}

#[tokio::test]
async fn a_signal_cancels_and_waits_for_the_end_and_a_second_one_leaves() {
    for (signal, is_repeated) in [(Signal::SIGINT, false), (Signal::SIGTERM, false), (Signal::SIGINT, true)] {
        let db = Db::new().await;
        let worker = accepting(&db).await;
        let run = db.spawn(&["run", "--", "train"]);
        let held = start(&db, &worker).await;
        run.signal(signal);
        eventually_eq(async || worker.heartbeat().await["stop"].take(), json!([held["assignment"]])).await;
        write_log(&worker, &held, "saving\n").await;
        prints(&run, "saving\n").await;
        if is_repeated {
            assert_exits(&run.stop(signal).await, 130, "job 1");
        } else {
            worker.fail(&held, "stopped").await;
            assert_exits(&run.finish().await, 130, "job 1 ended as cancelled");
        }
    }
}

#[tokio::test]
async fn a_job_that_was_only_joined_is_not_cancelled() {
    let db = Db::new().await;
    db.run(&["run", "--detach", "--unique-key", "k", "--", "train"]).await;
    let run = db.spawn(&["run", "--unique-key", "k", "--", "train"]);
    run.logs("holds this unique key").await;
    assert_exits(&run.stop(Signal::SIGINT).await, 130, "somebody else");
    assert_eq!(db.state(ONLY_JOB).await, "queued");
}

#[tokio::test]
async fn a_closed_pipe_ends_neither_the_job_nor_the_wait() {
    let db = Db::new().await;
    let worker = accepting(&db).await;
    let (_, closed) = io::pipe().unwrap();
    let mut run =
        db.slotwise(&["run", "--", "train"]).0.stdout(closed.try_clone().unwrap()).stderr(closed).spawn().unwrap();
    let held = start(&db, &worker).await;
    write_log(&worker, &held, "unread\n").await;
    db.round().await;
    worker.report("fail", &held, json!({"error": "boom", "exit_status": 3})).await;
    eventually(async || run.try_wait().unwrap().is_some()).await;
    assert_eq!(run.wait().unwrap().code(), Some(3));
}

#[tokio::test]
async fn the_log_and_a_cancellation_outlast_an_outage() {
    let db = Server::dedicated().await.db().await;
    let worker = accepting(&db).await;
    let run = db.spawn(&["run", "--", "train"]);
    let held = start(&db, &worker).await;
    write_log(&worker, &held, "before\n").await;
    prints(&run, "before\n").await;

    db.server.stop().await;
    run.signal(Signal::SIGINT);
    run.logs("Cancelling job 1").await;
    db.server.start_again().await;
    eventually(async || db.try_execute("select").await.is_ok()).await;
    eventually_eq(async || db.job(ONLY_JOB).await["cancel_requested"].take(), true).await;
    write_log(&worker, &held, "after\n").await;
    worker.fail(&held, "stopped").await;
    let finished = run.finish().await;
    assert_eq!((finished.status.code(), finished.stdout.as_str()), (Some(130), "before\nafter\n"));
}
