//! `slotwise jobs --json` over large values.

use std::{
    fs,
    io::Read,
    process::{Command, Stdio},
};

use slotwise::{Client, JobFilter};

use crate::support::{Db, Value, json};

#[tokio::test]
async fn the_listing_is_the_array_of_the_clients_jobs() {
    let db = Db::new().await;
    for _ in 0..3 {
        let jobs = Client::new(db.pool.clone()).jobs(JobFilter::all()).await.unwrap();
        assert_eq!(db.run(&["jobs", "--json"]).await.stdout, serde_json::to_string(&jobs).unwrap() + "\n");
        db.enqueue(json!({"payload": {"a": [1.5]}, "metadata": "trace"})).await;
    }
}

#[tokio::test]
async fn without_payloads_no_large_value_is_fetched() {
    let db = Db::new().await;
    db.worker("a", json!({})).await;
    let large = "(select to_jsonb(string_agg(md5(n::text), '')) from generate_series(1, 1000) n)";
    db.execute(format!("select slotwise.enqueue('task', {large}, metadata => {large})")).await;
    db.round().await;
    db.execute(format!("select slotwise.complete(worker, id, {large}) from slotwise.assignment")).await;
    let mut expected = db.run(&["jobs", "--json"]).await.json();
    for column in ["payload", "metadata", "result"] {
        assert!(expected[0][column].take().is_string());
    }

    // While the indexes of their chunks are locked, to read any of the values is an error.
    db.execute(format!("alter database {} set lock_timeout = '100ms'", db.name)).await;
    let maintenance = db.begin().await;
    let chunks = "select reltoastrelid::regclass from pg_class where relname in ('job', 'history')";
    for table in db.column(chunks).await {
        maintenance.execute(format!("set lock_timeout = 0; reindex table {}", table.as_str().unwrap())).await;
    }
    assert!(db.slotwise(&["jobs", "--json"]).fails().await.contains("lock"));
    assert_eq!(db.run(&["jobs", "--json", "--without-payloads"]).await.json(), expected);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_listing_is_not_held_in_memory() {
    const JOBS: usize = 150;
    const PAYLOAD: usize = 500_000;
    let db = Db::new().await;
    db.execute(format!(
        "select slotwise.enqueue('task', to_jsonb(repeat('x', {PAYLOAD}))) from generate_series(1, {JOBS})"
    ))
    .await;
    let mut command = Command::new(env!("CARGO_BIN_EXE_slotwise"));
    command.args(["jobs", "--json", "--limit", "1000"]).env("DATABASE_URL", &db.url).stdout(Stdio::piped());
    let mut listing = command.spawn().unwrap();

    // It is still alive then, since the rest does not fit in the pipe.
    let mut printed = vec![0; (JOBS - 1) * PAYLOAD];
    listing.stdout.as_mut().unwrap().read_exact(&mut printed).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/status", listing.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak_bytes = peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024;
    printed.extend(listing.wait_with_output().unwrap().stdout);
    assert!(peak_bytes < JOBS * PAYLOAD, "{peak}");
    assert_eq!(serde_json::from_slice::<Vec<Value>>(&printed).unwrap().len(), JOBS);
}
