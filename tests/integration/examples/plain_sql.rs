//! The Python examples, which speak the SQL protocol alone.

use std::process::Command;

use crate::support::*;

/// `make test` prepares this interpreter.
fn python(db: &Db, script: &str, arguments: &[&str]) -> Program {
    let root = env!("CARGO_MANIFEST_DIR");
    let interpreter = Program::from(Command::new(format!("{root}/target/python/bin/python")));
    interpreter.args([format!("{root}/examples/python/{script}")]).args(arguments).env("DATABASE_URL", &db.url)
}

#[tokio::test]
async fn a_python_worker_finishes_a_python_producers_jobs_and_leaves_on_sigterm() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    let produced = python(&db, "producer.py", &["one two three", "it's 100%"]).succeeds().await;
    let broken = db.enqueue(json!({"kind": "count_words", "payload": {}, "max_attempts": 1})).await;

    let worker = python(&db, "worker.py", &["py"]).spawn();
    eventually_eq(async || db.state(broken).await, "failed").await;
    assert_eq!(db.job(broken).await["error"], "KeyError('document')");
    for (job, words) in produced.stdout.lines().zip([3, 2]) {
        assert_eq!(db.job(job.parse().unwrap()).await["result"], words);
    }
    assert_eq!(db.column("select words from document order by id").await, [3, 2]);

    assert!(worker.stop(Signal::SIGTERM).await.status.success());
    assert_eq!(db.value("select status from slotwise.workers").await, "offline");
}
