//! The jobs of a worker that is gone, or only seems to be.

use nix::sys::signal::kill;

use crate::support::{
    ControlledCommands, Db, Signal, Value, eventually, eventually_eq, json, start_replica, start_worker, worker_column,
};

#[tokio::test]
async fn a_long_job_runs_once_while_its_worker_lives_and_moves_when_it_dies() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    db.call("configure_pool", json!({"pool": "default", "evict_after": "3 s"})).await;
    let _replica = start_replica(&db, db.slotwise(&["scheduler"])).await;
    let first = start_worker(&db, "a", commands.worker(&db.url, "a", &[])).await;
    let id = db.enqueue(json!({})).await;
    let is_old = "select exists (select from slotwise.attempts where assigned_at < now() - interval '5 s')";
    let _second = start_worker(&db, "b", commands.worker(&db.url, "b", &[])).await;
    eventually_eq(async || db.value(is_old).await, true).await;
    assert_eq!(db.outcomes(id).await, [Value::Null]);

    first.signal(Signal::SIGKILL);
    eventually_eq(async || commands.started().len(), 2).await;
    commands.let_all_finish();

    eventually_eq(async || db.outcomes(id).await, ["lost", "completed"]).await;
    assert_eq!(db.job(id).await["worker"], "b");
}

#[tokio::test]
async fn a_worker_that_wakes_after_its_eviction_stops_its_job_and_frees_nothing_twice() {
    let (db, commands) = (Db::new().await, ControlledCommands::waiting());
    let _replica = start_replica(&db, db.slotwise(&["scheduler"])).await;
    let start = async |name| (name, start_worker(&db, name, commands.worker(&db.url, name, &[])).await);
    let workers = [start("a").await, start("b").await];
    let id = db.enqueue(json!({"retry_delay": "1 ms", "retry_max_delay": "1 ms"})).await;

    for turn in 0..10 {
        let ((name, holder), (other, _)) = (&workers[turn % 2], &workers[1 - turn % 2]);
        eventually_eq(async || commands.started().len(), turn + 1).await;
        holder.signal(Signal::SIGSTOP);
        db.call("evict_worker", json!({"name": name})).await;
        eventually_eq(async || db.placed(&[id]).await, [*other]).await;

        holder.signal(Signal::SIGCONT);
        eventually_eq(async || worker_column(&db, name, "status").await, "idle").await;
        assert!(kill(commands.started()[turn], None).is_err(), "the lost attempt still runs");
        let free = [worker_column(&db, name, "free_slots").await, worker_column(&db, other, "free_slots").await];
        assert_eq!(free, [1, 0]);
    }

    commands.let_all_finish();
    eventually_eq(async || db.outcomes(id).await, [&["lost"; 10][..], &["completed"]].concat()).await;
}

#[tokio::test]
async fn an_eviction_undoes_no_completion_that_was_accepted() {
    let db = Db::new().await;
    let worker = db.worker("w", json!({"slots": 1000})).await;
    db.enqueue_many(vec![json!({}); 1000]).await;
    let _replica = start_replica(&db, db.slotwise(&["scheduler"])).await;
    eventually_eq(async || db.count("running").await, 1000).await;
    let held: Vec<Value> = worker.held().await.iter().map(|row| row["assignment"].clone()).collect();
    let complete = async |assignments: &[Value]| {
        let mut accepted = Vec::new();
        for few in assignments.chunks(5) {
            accepted.extend(db.call_rows("complete_many", json!({"worker": worker.id, "assignments": few})).await);
        }
        accepted
    };

    let evict_midway = async {
        let accepted = complete(&held[..50]).await;
        db.call("evict_worker", json!({"name": "w"})).await;
        accepted
    };
    let (first, second, third) = tokio::join!(evict_midway, complete(&held[50..500]), complete(&held[500..990]));
    eventually(async || db.count("running").await == 0).await;
    assert_eq!(complete(&held[990..]).await, [0; 0]);

    let mut accepted = [first, second, third].concat();
    accepted.sort_by_key(Value::as_i64);
    let completed = db.column("select assignment from slotwise.attempts where outcome = 'completed' order by 1").await;
    assert_eq!(completed, accepted);
    let accepted = accepted.len() as u64;
    assert_eq!([db.count("completed").await, db.count("queued").await], [accepted, 1000 - accepted]);
}
