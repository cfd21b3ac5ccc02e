//! Real processes work off a mixed load under random faults, and a checker then judges what they left behind.
//!
//! `STORM_JOBS`, `STORM_FAULTS` and `STORM_SEED` set the size and the seed. The seed fixes the jobs and the faults, but
//! not the moments at which they meet.

mod batches;
mod checker;
mod course;
mod editor;
mod fault;
mod fences;
mod fleet;
mod journal;
mod migration;
mod provocations;
mod script;
mod service;
mod setup;
mod workers;
mod workload;

use std::{env, time::Instant};

use fastrand::Rng;

use self::{
    checker::Coverage,
    course::Storm,
    fault::Fault,
    fleet::Release,
    workers::{UPGRADED_FIRST, WORKERS},
};
use super::rig::Cluster;
use crate::upgrade::install_previous;

/// So many fit an upgrade and, after it, one fault of each kind.
const FEWEST_FAULTS: usize = 20;

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|error| panic!("{name}: {error}")))
}

#[tokio::test]
async fn every_promise_holds_through_a_storm_of_faults() {
    let (jobs, faults) = (setting("STORM_JOBS", 2400), setting("STORM_FAULTS", FEWEST_FAULTS));
    assert!(faults >= FEWEST_FAULTS, "STORM_FAULTS must be at least {FEWEST_FAULTS}");
    let (seed, began) = (setting("STORM_SEED", 1), Instant::now());
    println!("seed {seed}: {jobs} jobs, {faults} faults");
    let mut rng = Rng::with_seed(seed as u64);
    let before = Fault::draw(&mut rng, faults / 5);
    let after = Fault::draw(&mut rng, faults - before.len() - Fault::OF_MIGRATION.len() - 1);
    let (among_old_workers, after) = after.split_at(after.len() / 4);

    let cluster = Cluster::start().await;
    let db = cluster.empty_db().await;
    install_previous(&db).await;
    let mut storm = Storm::begin(&cluster, &db, Release::Previous, jobs / faults, rng).await;
    storm.suffer(&before).await;

    storm.fleet.start_next_replicas().await;
    storm.suffer(&Fault::OF_MIGRATION).await;
    tokio::join!(migration::finish(&db), storm.suffer(&[Fault::KillWorker]));
    storm.fleet.assert_previous_replicas_exit().await;
    storm.begin_new_features().await;
    storm.fleet.upgrade_workers(0..UPGRADED_FIRST).await;
    storm.suffer(among_old_workers).await;

    storm.fleet.upgrade_workers(UPGRADED_FIRST..WORKERS.len()).await;
    storm.suffer(after).await;
    let evidence = storm.end().await;

    let (coverage, violations) = (Coverage::of(&evidence), Vec::from_iter(checker::violations(&evidence)));
    println!("{coverage}\nviolations: {}, after {} s", violations.len(), began.elapsed().as_secs());
    assert!(violations.is_empty(), "{:#?}", &violations[..violations.len().min(20)]);
    assert!(coverage.gaps().is_empty(), "the storm never had: {:#?}", coverage.gaps());
    println!("forgeries noticed: {}", checker::assert_notices_forgeries(&evidence));
}
