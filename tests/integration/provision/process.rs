//! Workers as child processes.

use std::{fs, os::unix::fs::symlink};

use super::{back_to_zero, live_workers, provision, ten_jobs, workers_ever};
use crate::{
    faults::rig::PgBouncer,
    support::{ControlledCommands, Db, Process, Server, Signal, eventually, eventually_eq, json},
};

fn fleet(db: &Db, commands: &ControlledCommands) -> Process {
    let flags = "--backend process --max-workers 20 --slots 2 --idle-after 0s --grace-period 200ms";
    provision(db, flags).args(commands.arguments()).spawn()
}

async fn all_ten_run(db: &Db) {
    eventually_eq(async || db.count("running").await, 10).await;
}

#[tokio::test]
async fn ten_jobs_start_five_workers_run_once_each_and_the_fleet_returns_to_zero() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    let _scheduler = db.spawn(&["scheduler"]);
    let jobs = ten_jobs(&db).await;
    let copies = [fleet(&db, &commands), fleet(&db, &commands)];
    all_ten_run(&db).await;
    commands.let_all_finish();
    back_to_zero(&db).await;
    assert_eq!((commands.jobs(), db.count("completed").await, workers_ever(&db).await), (jobs, 10, json!(5)));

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
    let (db, commands) = (server.db().await, ControlledCommands::waiting());
    let (pooler, _scheduler) = (PgBouncer::before(&db).await, db.spawn(&["scheduler"]));
    let jobs = ten_jobs(&db).await;
    let flags = "--backend process --max-workers 20 --slots 5 --idle-after 0s --poll-only";
    let _copies =
        [(); 3].map(|()| provision(&db, flags).args(commands.arguments()).env("DATABASE_URL", &pooler.url).spawn());
    all_ten_run(&db).await;
    commands.let_all_finish();
    back_to_zero(&db).await;
    assert_eq!((commands.jobs(), workers_ever(&db).await), (jobs, json!(2)));
}

#[tokio::test]
async fn at_ctrl_c_workers_hand_back_their_jobs_and_end_first() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let fleet = fleet(&db, &commands);
    all_ten_run(&db).await;
    fleet.press_ctrl_c();
    assert!(fleet.finish().await.status.success());
    assert_eq!(live_workers(&db).await, 0);
    eventually_eq(async || db.column("select outcome from slotwise.attempts").await, ["released"; 10]).await;
    back_to_zero(&db).await;
}

#[tokio::test]
async fn workers_end_with_a_provisioner_that_is_killed_and_the_next_takes_over() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let first = fleet(&db, &commands);
    all_ten_run(&db).await;
    first.stop(Signal::SIGKILL).await;
    eventually_eq(async || live_workers(&db).await, 0).await;

    let _second = fleet(&db, &commands);
    commands.let_all_finish();
    eventually_eq(async || db.count("completed").await, 10).await;
    back_to_zero(&db).await;
}

#[tokio::test]
async fn the_workers_of_a_frozen_leader_are_counted_and_it_stops_them_when_it_wakes() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let first = fleet(&db, &commands);
    all_ten_run(&db).await;
    first.signal(Signal::SIGSTOP);
    let second = fleet(&db, &commands);
    second.logs("leading the fleet").await;
    commands.let_all_finish();
    eventually_eq(async || db.column("select status from slotwise.workers").await, ["draining"; 5]).await;
    first.signal(Signal::SIGCONT);
    back_to_zero(&db).await;
    assert_eq!(workers_ever(&db).await, 5);
}

#[tokio::test]
async fn workers_that_exit_at_once_are_started_one_at_a_time_until_they_last() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    db.call("configure_pool", json!({"pool": "default", "max_workers": 1})).await;
    let _fills_the_pool = db.worker("other", json!({"kinds": ["other"]})).await;
    ten_jobs(&db).await;
    let fleet = fleet(&db, &commands);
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
