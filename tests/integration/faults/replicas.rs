//! Replicas that die, freeze and race.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use slotwise::{CancellationToken, Scheduler, Worker};

use super::rig::{Cluster, Proxy};
use crate::{
    support::{Db, Signal, eventually, eventually_eq, json, start_replica},
    worker::Task,
};

async fn is_taken_over_after(signal: Signal) {
    let db = Db::new().await;
    let worker = db.worker("w", json!({})).await;
    let first = start_replica(&db, db.slotwise(&["scheduler"])).await;
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    eventually_eq(async || worker.held_jobs().await, [ids[0]]).await;
    let _second = start_replica(&db, db.slotwise(&["scheduler"])).await;

    first.signal(signal);
    assert_eq!(worker.complete_all().await, [ids[0]]);
    let too_large = db.enqueue(json!({"slots": 2})).await;

    eventually_eq(async || worker.held_jobs().await, [ids[1]]).await;
    eventually_eq(async || db.explain(too_large).await["reason"].take(), "too_large").await;
}

#[tokio::test]
async fn a_killed_replica_is_taken_over() {
    is_taken_over_after(Signal::SIGKILL).await;
}

#[tokio::test]
async fn a_frozen_replica_is_taken_over() {
    is_taken_over_after(Signal::SIGSTOP).await;
}

#[tokio::test]
async fn a_replica_frozen_between_its_round_and_the_commit_is_taken_over() {
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    proxy.go_silent_before_commit_of("_commit_round");
    let worker = db.worker("w", json!({})).await;
    let first = start_replica(&db, db.slotwise(&["scheduler", "--poll-only"]).env("DATABASE_URL", &proxy.url)).await;
    let id = db.enqueue(json!({})).await;
    eventually(async || proxy.is_silent()).await;
    first.signal(Signal::SIGSTOP);
    assert_eq!(db.state(id).await, "queued");

    let second = start_replica(&db, db.slotwise(&["scheduler", "--poll-only"])).await;
    eventually_eq(async || worker.complete_all().await, [id]).await;

    second.stop(Signal::SIGTERM).await;
    proxy.lead_to(&db.url);
    first.signal(Signal::SIGCONT);
    let next = db.enqueue(json!({})).await;
    eventually_eq(async || worker.held_jobs().await, [next]).await;
    assert_eq!(db.outcomes(id).await, ["completed"]);
}

#[derive(Default)]
struct Tally {
    running: AtomicUsize,
    most: AtomicUsize,
    done: AtomicUsize,
}

#[tokio::test]
async fn racing_replicas_never_pass_a_limit() {
    const JOBS: usize = 600;
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "default", "concurrency_limit": 3})).await;
    db.enqueue_many((0..JOBS).map(|number| json!({"priority": number % 7}))).await;

    let (tally, shutdown) = (Arc::new(Tally::default()), CancellationToken::new());
    let seen = tally.clone();
    let worker = Worker::builder("w").slots(32).handle(move |_: Task, _| {
        let tally = seen.clone();
        async move {
            tally.most.fetch_max(tally.running.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::time::sleep(Duration::from_millis(5)).await;
            tally.running.fetch_sub(1, SeqCst);
            Ok(tally.done.fetch_add(1, SeqCst))
        }
    });
    let replica = || Scheduler::new(db.pool.clone()).run(shutdown.clone());
    // A replica stands by while another works. A single pass does not, so these race in earnest.
    let passes = async || {
        while !shutdown.is_cancelled() {
            if let Err(error) = Scheduler::new(db.pool.clone()).run_once().await {
                assert!(error.is_transient(), "{error}");
            }
        }
        Ok(())
    };
    let all_done = async {
        for done in (100..=JOBS).step_by(100) {
            eventually(async || tally.done.load(SeqCst) >= done).await;
        }
        shutdown.cancel();
        Ok(())
    };
    let working = worker.run(db.pool.clone(), shutdown.clone());
    tokio::try_join!(working, replica(), replica(), passes(), passes(), all_done).unwrap();

    assert_eq!((tally.most.load(SeqCst), tally.done.load(SeqCst)), (3, JOBS));
}
