//! `--take-over`, between real processes.

use super::*;

const ROOM: [&str; 4] = ["--slots", "3", "--device", "gpu=0,1"];

/// One life of the worker `w`, with commands that tell it from the others.
struct Life {
    process: Process,
    commands: ControlledCommands,
}

impl Life {
    async fn start(db: &Db) -> Self {
        let commands = ControlledCommands::waiting();
        let worker = commands.worker(&db.url, "w", &[&ROOM[..], &["--take-over"]].concat());
        Self { process: start_worker(db, "w", worker).await, commands }
    }

    async fn has_started(&self, jobs: &[i64]) {
        eventually_eq(async || self.commands.jobs(), jobs).await;
    }

    async fn exits_with_zero(self) {
        let ended = self.process.finish().await;
        assert!(ended.status.success() && ended.stderr.contains("taken over"), "{ended:?}");
    }
}

async fn gpu_job(db: &Db) -> i64 {
    db.enqueue(json!({"resources": {"gpu": 1}})).await
}

async fn gpu_of(db: &Db, job: i64) -> Value {
    db.value(format!("select devices -> 'gpu' -> 0 from slotwise.attempts where job_id = {job}")).await
}

/// A scheduler, a life that runs a job, and that job.
async fn busy_life(db: &Db) -> (Process, Life, i64) {
    let (scheduler, life, job) = (db.spawn(&["scheduler"]), Life::start(db).await, gpu_job(db).await);
    life.has_started(&[job]).await;
    (scheduler, life, job)
}

#[tokio::test]
async fn long_jobs_run_to_their_end_and_each_device_passes_on_when_it_is_free() {
    let db = Db::new().await;
    let (_scheduler, first, long) = busy_life(&db).await;
    let second = Life::start(&db).await;
    let (beside, waiting) = (gpu_job(&db).await, gpu_job(&db).await);
    second.has_started(&[beside]).await;
    let third = Life::start(&db).await;
    db.round().await;
    assert_eq!(db.state(waiting).await, "queued");
    assert_ne!(gpu_of(&db, beside).await, gpu_of(&db, long).await);

    first.commands.let_all_finish();
    first.exits_with_zero().await;
    third.has_started(&[waiting]).await;
    assert_eq!(gpu_of(&db, waiting).await, gpu_of(&db, long).await);

    second.commands.let_all_finish();
    second.exits_with_zero().await;
    third.commands.let_all_finish();
    eventually_eq(async || db.column("select outcome from slotwise.attempts").await, ["completed"; 3]).await;
}

#[tokio::test]
async fn a_daemon_moves_while_a_long_job_goes_on() {
    let db = Db::new().await;
    let (_scheduler, old, long) = busy_life(&db).await;
    db.call("put_daemon", json!({"name": "warm", "kind": KIND, "resources": {"gpu": 1}})).await;
    eventually_eq(async || old.commands.started().len(), 2).await;

    let new = Life::start(&db).await;
    eventually_eq(async || new.commands.started().len(), 1).await;
    assert!(nix::sys::signal::kill(old.commands.started()[1], None).is_err(), "two copies run");
    old.commands.let_finish(long);
    old.exits_with_zero().await;
    assert_eq!(db.outcomes(long).await, ["completed"]);
}

#[tokio::test]
async fn a_cancel_still_reaches_the_old_worker() {
    let db = Db::new().await;
    let (_scheduler, old, long) = busy_life(&db).await;
    let _new = Life::start(&db).await;
    db.call("cancel", json!({"job_id": long})).await;
    old.exits_with_zero().await;
    assert_eq!(db.state(long).await, "cancelled");
}

#[tokio::test]
async fn after_an_eviction_only_the_new_worker_registers_again() {
    let db = Db::new().await;
    let (_scheduler, old, long) = busy_life(&db).await;
    let new = Life::start(&db).await;
    db.run(&["evict", "w"]).await;
    old.exits_with_zero().await;
    new.commands.let_all_finish();
    // The first attempt is lost, or released if the old worker's report comes before the sweep.
    eventually_eq(async || db.state(long).await, "completed").await;
    assert_eq!((new.commands.jobs(), db.outcomes(long).await.len()), (vec![long], 2));
}

#[tokio::test]
async fn a_new_worker_that_is_evicted_alone_comes_back_without_ending_the_old_one() {
    let db = Db::new().await;
    let (_scheduler, old, long) = busy_life(&db).await;
    let _new = Life::start(&db).await;
    let life = worker_column(&db, "w", "id").await;
    db.call("deregister_worker", json!({"worker": life})).await;
    eventually(async || worker_column(&db, "w", "id").await != life).await;

    old.commands.let_all_finish();
    old.exits_with_zero().await;
    assert_eq!(db.outcomes(long).await, ["completed"]);
}

#[tokio::test]
async fn it_needs_a_name_and_the_same_pool() {
    let db = Db::new().await;
    let line = db.slotwise(&["worker", "--take-over", "--kind", KIND, "--", "true"]).fails().await;
    assert!(line.contains("--name"), "{line}");

    let holder = db.worker("w", json!({})).await;
    let line = script_worker(&db, &["--take-over", "--pool", "other"], "true").fails().await;
    assert!(line.contains("cannot move"), "{line}");
    assert_eq!(holder.heartbeat().await["status"], "active");
}
