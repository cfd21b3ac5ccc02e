//! examples/service, with the commands that its server.py gives.

use std::{collections::BTreeMap, process::Command};

use super::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const LISTED: &str = "select worker from slotwise.endpoints order by worker";

fn put(db: &Db, model: &str) -> Program {
    let flags = ["--replicas", "3", "--wait-for-ready", "--drain-delay", "2s", "--wait"];
    db.slotwise(&["put-daemon", "llm", "serve", &json!({"model": model}).to_string()]).args(flags)
}

/// Four workers by their names, of which three serve `v1`.
async fn serving(db: &Db) -> BTreeMap<String, Process> {
    db.execute("select slotwise.configure_pool('default', unhealthy_after => '1h', evict_after => '1h')").await;
    let mut workers = BTreeMap::new();
    for name in ["a", "b", "c", "d"] {
        let worker = db.slotwise(&["worker", "--name", name, "--kind", "serve", "--address", "127.0.0.1"]);
        let worker = worker.args(["--", "python3", "examples/service/server.py"]);
        let worker = worker.current_dir(ROOT).env("LISTEN_HOST", "127.0.0.1");
        workers.insert(name.to_owned(), start_worker(db, name, worker).await);
    }
    put(db, "v1").succeeds().await;
    assert_eq!(listed(db).await.len(), 3);
    workers
}

async fn listed(db: &Db) -> Vec<String> {
    db.column(LISTED).await.iter().map(|worker| worker.as_str().unwrap().to_owned()).collect()
}

/// Waits until the client's latest turn has had this answer from exactly the copies that are listed, which are three.
async fn all_answer(db: &Db, client: &mut Process, answer: &str) {
    eventually(async || {
        assert!(client.is_running(), "a request failed: {}", client.stderr());
        let answers = Vec::from_iter(listed(db).await.iter().map(|worker| format!("{worker}: {answer}")));
        answers.len() == 3 && client.stdout().lines().last() == Some(&answers.join(", "))
    })
    .await;
}

#[tokio::test]
async fn no_request_fails_through_a_roll_out_a_broken_version_a_drain_and_a_shutdown() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    let mut workers = serving(&db).await;
    let python = Program::from(Command::new(format!("{ROOT}/target/python/bin/python")));
    let mut client = python.args([format!("{ROOT}/examples/service/client.py")]).env("DATABASE_URL", &db.url).spawn();
    all_answer(&db, &mut client, "v1 says HELLO").await;

    put(&db, "v2").succeeds().await;
    all_answer(&db, &mut client, "v2 says Hello").await;

    let copies = "select job_id from slotwise.endpoints order by job_id";
    let before = db.column(copies).await;
    let broken = put(&db, "typo").finish().await;
    assert_eq!(broken.status.code(), Some(1), "{broken:?}");
    let log = db.slotwise(&["logs", "llm"]).succeeds().await.stdout;
    let error = db.value("select last_error from slotwise.daemons").await;
    assert!(error.as_str().unwrap().contains("there is no model typo"), "{error}, with the log {log}");
    put(&db, "v2").succeeds().await;
    assert_eq!(db.column(copies).await, before);

    let drained = listed(&db).await.remove(0);
    db.slotwise(&["drain", &drained, "--wait"]).succeeds().await;
    assert!(!listed(&db).await.contains(&drained));
    all_answer(&db, &mut client, "v2 says Hello").await;
    assert!(client.stdout().lines().all(|turn| turn.matches(" says ").count() >= 3), "{}", client.stdout());

    db.call("resume_worker", json!({"name": drained})).await;
    let leaving = workers.remove(&listed(&db).await[0]).unwrap();
    assert!(leaving.stop(Signal::SIGTERM).await.status.success());
    all_answer(&db, &mut client, "v2 says Hello").await;
}

#[tokio::test]
async fn a_killed_workers_copy_is_unlisted_once_it_is_unhealthy_and_replaced_after_the_eviction() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    let mut workers = serving(&db).await;
    let killed = listed(&db).await.remove(0);
    workers.remove(&killed).unwrap().stop(Signal::SIGKILL).await;
    assert!(listed(&db).await.contains(&killed));

    db.execute("select slotwise.configure_pool('default', unhealthy_after => '4s')").await;
    eventually_eq(async || worker_column(&db, &killed, "status").await, "unhealthy").await;
    assert!(!listed(&db).await.contains(&killed));
    assert_eq!(db.value("select count(*) from slotwise.jobs").await, 3);

    db.execute("select slotwise.configure_pool('default', evict_after => '6s')").await;
    eventually_eq(async || listed(&db).await, Vec::from_iter(workers.keys().cloned())).await;
    assert_eq!(worker_column(&db, &killed, "status").await, "offline");
}
