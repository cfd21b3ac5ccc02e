//! Workers as child processes.

use std::{fs, os::unix::fs::symlink};

use super::{Gate, back_to_zero, live_workers, provision, ten_jobs, workers_ever};
use crate::{
    faults::rig::PgBouncer,
    support::{Db, Process, Server, Signal, eventually, eventually_eq, json},
};

fn fleet(db: &Db, gate: &Gate) -> Process {
    let flags = "--backend process --max-workers 20 --slots 2 --idle-after 0s --grace-period 200ms";
    provision(db, flags).args(gate.command()).spawn()
}

async fn all_ten_run(db: &Db) {
    eventually_eq(async || db.count("running").await, 10).await;
}

#[tokio::test]
async fn ten_jobs_start_five_workers_run_once_each_and_the_fleet_returns_to_zero() {
    let (db, gate) = (Db::new().await, Gate::closed());
    let _scheduler = db.spawn(&["scheduler"]);
    let jobs = ten_jobs(&db).await;
    let copies = [fleet(&db, &gate), fleet(&db, &gate)];
    all_ten_run(&db).await;
    gate.open();
    back_to_zero(&db).await;
    assert_eq!((gate.runs(), db.count("completed").await, workers_ever(&db).await), (jobs, 10, json!(5)));

    let later = db.enqueue(json!({})).await;
    eventually_eq(async || db.state(later).await, "completed").await;
    for copy in copies {
        let finished = copy.stop(Signal::SIGTERM).await;
        assert!(finished.status.success() && !finished.stderr.contains("WARN"), "{finished:?}");
    }
}

#[tokio::test]
async fn copies_behind_a_transaction_pooler_keep_one_fleet() {
    let server = Server::dedicated().await;
    let (db, gate) = (server.db().await, Gate::closed());
    let (pooler, _scheduler) = (PgBouncer::before(&db).await, db.spawn(&["scheduler"]));
    let jobs = ten_jobs(&db).await;
    let flags = "--backend process --max-workers 20 --slots 5 --idle-after 0s --poll-only";
    let _copies = [(); 3].map(|()| provision(&db, flags).args(gate.command()).env("DATABASE_URL", &pooler.url).spawn());
    all_ten_run(&db).await;
    gate.open();
    back_to_zero(&db).await;
    assert_eq!((gate.runs(), workers_ever(&db).await), (jobs, json!(2)));
}

#[tokio::test]
async fn at_ctrl_c_workers_hand_back_their_jobs_and_end_first() {
    let (db, gate) = (Db::new().await, Gate::closed());
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let fleet = fleet(&db, &gate);
    all_ten_run(&db).await;
    fleet.press_ctrl_c();
    assert!(fleet.finish().await.status.success());
    assert_eq!(live_workers(&db).await, 0);
    eventually_eq(async || db.column("select outcome from slotwise.attempts").await, ["released"; 10]).await;
    back_to_zero(&db).await;
}

#[tokio::test]
async fn workers_end_with_a_provisioner_that_is_killed_and_the_next_takes_over() {
    let (db, gate) = (Db::new().await, Gate::closed());
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let first = fleet(&db, &gate);
    all_ten_run(&db).await;
    first.stop(Signal::SIGKILL).await;
    eventually_eq(async || live_workers(&db).await, 0).await;

    let _second = fleet(&db, &gate);
    gate.open();
    eventually_eq(async || db.count("completed").await, 10).await;
    back_to_zero(&db).await;
}

#[tokio::test]
async fn the_workers_of_a_frozen_leader_are_counted_and_it_stops_them_when_it_wakes() {
    let (db, gate) = (Db::new().await, Gate::closed());
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let first = fleet(&db, &gate);
    all_ten_run(&db).await;
    first.signal(Signal::SIGSTOP);
    let second = fleet(&db, &gate);
    second.logs("leading the fleet").await;
    gate.open();
    eventually_eq(async || db.column("select status from slotwise.workers").await, ["draining"; 5]).await;
    first.signal(Signal::SIGCONT);
    back_to_zero(&db).await;
    assert_eq!(workers_ever(&db).await, 5);
}

#[tokio::test]
async fn workers_that_exit_at_once_are_started_one_at_a_time_until_they_last() {
    let (db, gate) = (Db::new().await, Gate::closed());
    db.call("configure_pool", json!({"pool": "default", "max_workers": 1})).await;
    let _fills_the_pool = db.worker("other", json!({"kinds": ["other"]})).await;
    ten_jobs(&db).await;
    let fleet = fleet(&db, &gate);
    let logged = |text| fleet.stderr().matches(text).count();
    eventually(async || logged("ended without being told to") >= 6).await;
    db.call("configure_pool", json!({"pool": "default", "max_workers": 100})).await;
    eventually_eq(async || live_workers(&db).await, 2).await;
    eventually_eq(async || live_workers(&db).await, 6).await;
    assert_eq!(logged("workers start again"), 1);
}

#[tokio::test]
async fn a_program_that_goes_missing_ends_it() {
    let (db, directory) = (Db::new().await, tempfile::tempdir().unwrap());
    let program = directory.path().join("program");
    symlink("/bin/sh", &program).unwrap();
    let fleet = provision(&db, "--backend process --max-workers 1 --").args([&program]).spawn();
    fleet.logs("leading the fleet").await;
    fs::remove_file(&program).unwrap();
    db.enqueue(json!({})).await;
    let finished = fleet.finish().await;
    assert_eq!(finished.status.code(), Some(1));
    assert!(finished.stderr.lines().last().unwrap().contains(&format!("cannot run {program:?}")), "{finished:?}");
}
