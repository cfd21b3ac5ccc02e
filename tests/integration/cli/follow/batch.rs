//! `slotwise batch` and `slotwise batches`

use std::{fs::File, io::Read};

use super::*;

async fn three_running(db: &Db, batch: &str) -> (SqlWorker, Vec<Value>) {
    let worker = db.worker("a", json!({"slots": 3})).await;
    db.enqueue_many(vec![json!({"batch": batch, "max_attempts": 1}); 3]).await;
    db.round().await;
    let held = worker.held().await;
    (worker, held)
}

#[tokio::test]
async fn a_client_waits_through_an_outage_and_fails_unless_all_completed() {
    let db = Server::dedicated().await.db().await;
    let url = db.url_with_access("client", "client").await;
    let batch = |flags: &[&str]| db.slotwise(&["batch", "b"]).args(flags).env("DATABASE_URL", &url);
    for flags in [&[][..], &["--wait"], &["--results"]] {
        assert!(batch(flags).fails().await.contains(r#"batch "b""#));
    }
    let (worker, held) = three_running(&db, "b").await;
    worker.report("complete", &held[0], json!({"result": {"words": 7}})).await;
    assert_eq!(batch(&["--json"]).succeeds().await.json()["running"], 2);
    assert_exits(&batch(&["--wait", "--timeout", "0s"]).finish().await, 124, "1 of 3 completed, 2 running");

    let waiting = batch(&["--wait", "--json"]).spawn();
    waiting.logs("1 of 3 completed, 2 running\n").await;
    db.server.stop().await;
    waiting.logs("still waiting").await;
    db.server.start_again().await;
    eventually(async || db.try_execute("select").await.is_ok()).await;
    worker.complete(&held[1]).await;
    worker.fail(&held[2], "no").await;
    let finished = waiting.finish().await;
    assert_exits(&finished, 1, "2 of 3 completed, 1 failed");
    assert_eq!(finished.json()["failed"], 1);
    assert!(!finished.stderr.contains(['\x1b', '\r']), "{finished:?}");

    let results = batch(&["--results"]).succeeds().await.stdout;
    let results = Vec::from_iter(results.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!((results.len(), &results[0]["result"]["words"], &results[2]["error"]), (3, &json!(7), &json!("no")));

    assert_eq!(db.run(&["retry", "--batch", "b", "--finished-after", "1h", "--json"]).await.json()["retried"], 1);
    db.round().await;
    worker.complete_all().await;
    assert!(batch(&["--wait"]).succeeds().await.stdout.contains("finished"));
}

#[tokio::test]
async fn a_terminal_gets_a_bar_with_the_rate_and_the_time_left() {
    let db = Db::new().await;
    let (worker, held) = three_running(&db, "b").await;
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut waiting = db.slotwise(&["batch", "b", "--wait"]).env("TERM", "xterm");
    let mut waiting = waiting.0.stdout(std::process::Stdio::null()).stderr(terminal.slave).spawn().unwrap();
    let screen = File::from(terminal.master);
    let shows = async |text: &'static str| {
        let mut screen = screen.try_clone().unwrap();
        let reading = tokio::task::spawn_blocking(move || {
            let mut shown = Vec::new();
            while !String::from_utf8_lossy(&shown).contains(text) {
                screen.read_exact(std::slice::from_mut(shown.push_mut(0))).unwrap();
            }
        });
        soon(reading).await.unwrap();
    };
    shows("0 of 3 completed, 3 running").await;
    worker.complete(&held[0]).await;
    for text in ["━", "33%", "1 of 3 completed, 2 running; ", " left"] {
        shows(text).await;
    }
    worker.complete_all().await;
    eventually(async || waiting.try_wait().unwrap().is_some()).await;
    assert!(waiting.wait().unwrap().success());
}

#[tokio::test]
async fn a_name_is_shown_harmlessly_and_unfinished_batches_come_first() {
    const HOSTILE: &str = "red\x1b]0;title\x07\r\u{9b}";
    let db = Db::new().await;
    db.enqueue(json!({"batch": HOSTILE})).await;
    db.enqueue(json!({"batch": "later", "after_batch": HOSTILE, "run_if": "ended"})).await;
    let shown = db.run(&["job", "2"]).await.stdout;
    assert!(["later", "after batch", "ended"].iter().all(|text| shown.contains(text)), "{shown}");
    assert!(!db.run(&["job", "1"]).await.stdout.contains("run if"));
    let client = db.url_with_access("client", "client").await;
    db.slotwise(&["cancel", "--batch", "later"]).env("DATABASE_URL", client).succeeds().await;
    let first = db.run(&["batches", "--limit", "1", "--json"]).await;
    assert!(first.json()[0]["name"] == HOSTILE && first.stderr.contains("--limit"), "{first:?}");

    db.run(&["cancel", "--batch", HOSTILE]).await;
    let unknown = format!("{HOSTILE}?");
    for command in [
        &["batches"][..],
        &["batches", "--json"],
        &["batch", HOSTILE, "--wait"],
        &["batch", &unknown],
        &["jobs", "--batch", HOSTILE],
        &["job", "2"],
        &["run", "--array", "1", "--batch", HOSTILE, "--detach", "--", "true"],
    ] {
        let Finished { stdout, stderr, .. } = db.slotwise(command).finish().await;
        let said = stdout + &stderr;
        assert!(said.contains("red") && !said.contains(['\x1b', '\x07', '\r', '\u{9b}']), "{command:?}: {said:?}");
    }
}
