//! examples/pytorch, on two command workers.

use std::collections::BTreeMap;

use super::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn trainer(db: &Db, name: &str) -> Process {
    let path = format!("{ROOT}/target/tools/torch/bin:{}", std::env::var("PATH").unwrap());
    let flags = ["--kind", "train", "--address", "127.0.0.1", "--grace-period", "0s", "--kill-after", "1m"];
    let command = ["--", "python3", "-B", "tests/integration/command/pytorch.py"];
    let worker = db.slotwise(&["worker", "--name", name]).args(flags).args(command).current_dir(ROOT);
    let worker = worker.env("PYTHONPATH", "examples/pytorch");
    let loopback = if cfg!(target_os = "linux") { "lo" } else { "lo0" };
    worker.env("PATH", path).env("GLOO_SOCKET_IFNAME", loopback).env("OMP_NUM_THREADS", "1").spawn()
}

#[tokio::test]
#[ignore = "needs PyTorch, which `make test-full` installs"]
async fn a_gang_that_is_stopped_halfway_resumes_and_learns_the_same() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    let mut workers = BTreeMap::from(["a", "b"].map(|name| (name, trainer(&db, name))));
    let training = json!({"kind": "train", "gang": 2, "payload": {"steps": 500}, "max_attempts": 1});
    let id = db.enqueue(merged(training.clone(), json!({"metadata": 250}))).await;
    eventually(async || {
        let job = db.job(id).await;
        assert_ne!(job["state"], "failed", "{}", job["error"]);
        job["progress"]["step"] == 200 && log_of(&db, id).await.contains("waiting to be stopped")
    })
    .await;
    let first = db.value("select worker from slotwise.attempts where member = 0").await;
    assert!(workers.remove(first.as_str().unwrap()).unwrap().stop(Signal::SIGTERM).await.status.success());

    let _successor = trainer(&db, "c");
    let job = finished(&db, id).await;
    let log = log_of(&db, id).await;
    assert_eq!(json!([job["state"], job["attempt"]]), json!(["completed", 2]), "{log}");
    let step = &job["result"]["resumed_at"];
    for line in [format!("stopped at step {step}: shutting_down"), format!("rank 1 of 2 starts at step {step}\n")] {
        assert!(log.contains(&line), "wanted {line:?} in {log}");
    }
    let undisturbed = result_of(&db, training).await;
    assert!(undisturbed["loss"].as_f64().unwrap() < 0.05);
    assert_eq!(job["result"]["loss"], undisturbed["loss"]);
}
