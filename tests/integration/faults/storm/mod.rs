//! Real processes work off a mixed load under random faults, and a checker then judges what they left behind.
//!
//! `STORM_JOBS`, `STORM_FAULTS` and `STORM_SEED` set the size and the seed. The seed fixes the jobs and the faults, but
//! not the moments at which they meet.

mod batches;
mod checker;
mod editor;
mod fault;
mod fleet;
mod handlers;
mod journal;
mod workload;

use std::{collections::BTreeMap, env, time::Duration};

use fastrand::Rng;
use tokio::time::{Instant, sleep};

use self::{batches::BatchProducer, checker::Evidence, editor::Editor, fault::Fault, fleet::Fleet, workload::Producer};
use super::rig::Cluster;
use crate::support::{Db, PATIENCE, eventually, json};

/// A batch is enqueued beside each so many other jobs.
const JOBS_PER_BATCH: usize = 100;

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|error| panic!("{name}: {error}")))
}

#[tokio::test]
async fn every_promise_holds_through_a_storm_of_faults() {
    let (jobs, seed) = (setting("STORM_JOBS", 2000), setting("STORM_SEED", 1));
    let mut rng = Rng::with_seed(seed as u64);
    let faults = Fault::draw(&mut rng, setting("STORM_FAULTS", Fault::ALL.len()));
    println!("seed {seed}: {jobs} jobs, {} faults", faults.len());

    let cluster = Cluster::start().await;
    let db = cluster.db().await;
    workload::configure(&db).await;
    let mut fleet = Fleet::start(&cluster, &db).await;
    let mut producer = Producer::new(&fleet.url, rng.fork()).await;
    let mut batches = BatchProducer::new(&fleet.url, rng.fork()).await;
    let mut editor = Editor::new(&db, &fleet.url, rng.fork()).await;
    let mut overdrawn = Vec::new();

    for (step, &fault) in faults.iter().enumerate() {
        db.call("put_daemon", workload::daemon(step / 4)).await;
        let strike = async {
            sleep(Duration::from_millis(rng.u64(..400))).await;
            fault.strike(&mut fleet, &mut rng).await;
        };
        let so_far = jobs * (step + 1) / faults.len();
        tokio::join!(
            producer.enqueue_up_to(so_far),
            batches.enqueue_up_to(so_far / JOBS_PER_BATCH),
            editor.edit_for_a_while(),
            strike
        );
        // A backlog would leave the jobs of low priority for after the last fault.
        eventually(async || queued(&db).await <= jobs / faults.len() / 2).await;
        fleet.assert_running();
        overdrawn.extend(checker::overdrawn_workers(&db).await);
    }
    db.call("stop_daemon", json!({"name": workload::DAEMON})).await;
    drain(&db).await;
    fleet.assert_predecessors_exit().await;
    fleet.assert_running();

    let acknowledged = [producer.acknowledged, batches.acknowledged].concat();
    let evidence = Evidence::gather(&db, acknowledged, fleet.journal.read()).await;
    let violations = [overdrawn, checker::violations(&evidence)].concat();
    println!("faults: {:?}", count(faults));
    println!("jobs: {:?}", count(evidence.jobs.values().map(|job| &job.state)));
    println!("attempts: {:?}", count(evidence.attempts.iter().map(|attempt| &attempt.outcome)));
    println!("writes: {:?}", count(evidence.writes.iter().map(|write| &write.what)));
    println!("handler runs: {}; violations: {}", evidence.runs.len(), violations.len());
    assert!(violations.is_empty(), "{:#?}", &violations[..violations.len().min(20)]);
    checker::assert_notices_forgeries(&evidence);
}

async fn queued(db: &Db) -> usize {
    serde_json::from_value(db.value("select coalesce(sum(queued), 0) from slotwise.queues").await).unwrap()
}

/// Waits for as long as jobs keep finishing. Those that never do are for the checker to find.
async fn drain(db: &Db) {
    let (mut fewest, mut progress_at) = (u64::MAX, Instant::now());
    while fewest > 0 && progress_at.elapsed() < PATIENCE {
        let asked_at = Instant::now();
        let left = db.value("select count(*) from slotwise.jobs where finished_at is null").await.as_u64().unwrap();
        if left < fewest {
            (fewest, progress_at) = (left, Instant::now());
        }
        // The count reads every job, and must leave the machine to the fleet.
        sleep((asked_at.elapsed() * 5).min(PATIENCE / 10)).await;
    }
}

fn count<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
