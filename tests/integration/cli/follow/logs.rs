//! `slotwise logs`

use std::{fs::File, io::Read};

use super::*;

#[tokio::test]
async fn a_follower_gets_every_attempt_and_member_until_the_job_ends() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    db.enqueue(json!({"gang": 2, "retry_delay": "0"})).await;
    let url = db.url_with_access("client", "client").await;
    let follower = db.slotwise(&["logs", "-f", "1"]).env("DATABASE_URL", url).spawn();
    db.round().await;
    let held = worker.held().await;
    write_log(&worker, &held[0], "one\n").await;
    write_log(&worker, &held[1], "two").await;
    prints(&follower, "[0] one\n[1] two").await;
    for member in &held {
        worker.fail(member, "boom").await;
    }
    db.round().await;
    write_log(&worker, &worker.held().await[1], "three\n").await;
    worker.complete_all().await;
    db.round().await;

    let followed = follower.finish().await;
    assert_exits(&followed, 0, "Attempt 2:");
    assert_eq!(followed.stdout, "[0] one\n[1] two\n[1] three\n");
    assert_eq!(db.run(&["logs", "1"]).await.stdout, followed.stdout);
    assert_eq!(db.run(&["logs", "1", "--member", "1"]).await.stdout, "twothree\n");
    assert_eq!(db.run(&["logs", "1", "--attempt", "2"]).await.stdout, "[1] three\n");
    assert_eq!(db.run(&["logs", "1", "--attempt", "2", "--json"]).await.json()["member"], 1);
    assert!(db.slotwise(&["logs", "-f", "404"]).fails().await.contains("404"));
}

#[tokio::test]
async fn a_terminal_gets_colours_and_nothing_that_would_take_it_over() {
    const HOSTILE: &str = "\x1b[31mred\r\x1b]0;title\x07\x1b]52;c;aGk=\x07\x1b[6nend";
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    db.enqueue(json!({"max_attempts": 1})).await;
    db.round().await;
    let held = worker.only_held().await;
    write_log(&worker, &held, &HOSTILE[..12]).await;
    write_log(&worker, &held, &HOSTILE[12..]).await;
    worker.fail(&held, HOSTILE).await;
    assert_eq!(db.run(&["logs", "1"]).await.stdout, HOSTILE);

    let terminal = nix::pty::openpty(None, None).unwrap();
    assert!(db.slotwise(&["logs", "1"]).0.stdout(terminal.slave.try_clone().unwrap()).status().unwrap().success());
    let expected = "\x1b[31mred\rend\x1b[0m";
    let mut shown = vec![0; expected.len()];
    File::from(terminal.master).read_exact(&mut shown).unwrap();
    assert_eq!(String::from_utf8(shown).unwrap(), expected);

    for command in [&["jobs"][..], &["job", "1"], &["explain", "1"], &["wait", "1"], &["logs", "1", "--json"]] {
        let Finished { stdout, stderr, .. } = db.slotwise(command).finish().await;
        let said = stdout + &stderr;
        assert!(said.contains("red") && !said.contains(['\x1b', '\x07', '\r']), "{command:?}: {said:?}");
    }
}
