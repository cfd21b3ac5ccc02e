//! Processes whose clocks disagree with the database's.

use std::process::Command;

use crate::support::{
    ControlledCommands, Db, KIND, Process, Program, eventually, eventually_eq, json, start_replica, start_worker,
    worker_column,
};

/// Preloads the library itself: the wrapper would stay on as a parent, and leave shared memory behind when killed.
async fn with_clock(offset: &str, program: Program) -> Program {
    let wrapper = Program::from(Command::new("faketime")).args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]);
    let library = wrapper.succeeds().await.stdout;
    let program = program.env("LD_PRELOAD", library.trim()).env("FAKETIME", offset);
    program.env("FAKETIME_DONT_FAKE_MONOTONIC", "1").env("FAKETIME_DISABLE_SHM", "1")
}

/// By the time on its first line of log.
async fn hours_ahead(db: &Db, process: &Process) -> i64 {
    process.logs("\n").await;
    let log = process.stderr();
    let (logged_at, _) = log.split_once(' ').unwrap();
    db.value(format!("select round(extract(epoch from '{logged_at}' - now()) / 3600)")).await.as_i64().unwrap()
}

#[tokio::test]
async fn delays_timeouts_evictions_and_schedules_follow_the_database() {
    let (db, commands) = (Db::new().await, ControlledCommands::finishing_at_once());
    let replica = start_replica(&db, with_clock("+1h", db.slotwise(&["scheduler"])).await).await;
    let worker = start_worker(&db, "w", with_clock("-1h", commands.worker(&db.url, "w", &[])).await).await;
    assert_eq!([hours_ahead(&db, &replica).await, hours_ahead(&db, &worker).await], [1, -1]);
    let life = worker_column(&db, "w", "id").await;

    let later = db.enqueue(json!({"delay": "30 min"})).await;
    let unplaceable = db.enqueue(json!({"requires": "absent", "schedule_timeout": "30 min"})).await;
    let delayed = db.enqueue(json!({"delay": "1 s", "timeout": "30 min"})).await;
    let job = json!({"kind": KIND, "queue": "ticks"});
    db.call("put_schedule", json!({"name": "tick", "cron": "* * * * * *", "job": job})).await;

    eventually_eq(async || db.outcomes(delayed).await, ["completed"]).await;
    let ticks = "select id from slotwise.jobs where queue = 'ticks' and state = 'completed'";
    eventually(async || db.column(ticks).await.len() >= 2).await;
    let early = "select job_id from slotwise.attempts join slotwise.jobs on id = job_id where assigned_at < run_at";
    assert_eq!(db.column(early).await, [0; 0]);
    assert_eq!([db.state(later).await, db.state(unplaceable).await], ["scheduled", "queued"]);
    assert_eq!(worker_column(&db, "w", "id").await, life);
}
