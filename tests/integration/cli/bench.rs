//! `slotwise bench`

use crate::support::*;

const FIGURES: [&str; 4] = ["jobs_per_second", "enqueued_per_second", "latency_p50_ms", "latency_p99_ms"];

/// How many jobs, workers, queues and pools the database has.
async fn census(db: &Db) -> Vec<Value> {
    let counts = ["jobs", "workers", "queues", "pools"].map(|view| format!("select count(*) from slotwise.{view}"));
    db.column(counts.join(" union all ")).await
}

#[tokio::test]
async fn it_gives_its_figures_and_leaves_the_database_as_it_was() {
    let db = Db::new().await;
    let bystander = db.enqueue(json!({})).await;
    let before = census(&db).await;

    let figures = db.run(&["bench", "--jobs", "20", "--json"]).await.json();
    assert!(FIGURES.iter().all(|figure| figures[figure].as_f64() > Some(0.0)), "{figures}");
    assert_eq!((census(&db).await, db.state(bystander).await), (before, json!("queued")));
}

#[tokio::test]
async fn the_jobs_that_it_keeps_were_each_run_once() {
    let db = Db::new().await;
    let figures = db.run(&["bench", "--jobs", "20", "--keep", "--poll-only", "--json"]).await.json();

    let jobs = db.rows("select queue, state, attempt, count(*) from slotwise.jobs group by 1, 2, 3").await;
    let count = 20 + figures["latency_samples"].as_u64().unwrap();
    assert_eq!(jobs, [json!({"queue": figures["queue"], "state": "completed", "attempt": 1, "count": count})]);
}

#[tokio::test]
async fn it_removes_its_jobs_when_it_is_interrupted() {
    let db = Db::new().await;
    let before = census(&db).await;
    let bench = db.spawn(&["bench", "--jobs", "1000", "--slots", "1", "--prefetch", "0"]);
    eventually(async || db.count("completed").await > 0).await;

    let Finished { status, stderr, .. } = bench.stop(Signal::SIGINT).await;
    assert!(!status.success() && stderr.contains("interrupted"), "{stderr}");
    assert_eq!(census(&db).await, before);
}

#[tokio::test]
async fn without_a_database_it_runs_on_one_of_its_own_and_removes_it() {
    let directory = open_directory();
    let bench = slotwise(&["bench", "--jobs", "20"]).env("TMPDIR", directory.path());
    let Finished { stdout, stderr, .. } = bench.succeeds().await;

    assert!(stdout.contains("Worked off") && stdout.contains("p99"), "{stdout}");
    assert_eq!((stderr.as_str(), directory.path().read_dir().unwrap().count()), ("", 0));
}
