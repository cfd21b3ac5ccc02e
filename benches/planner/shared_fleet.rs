//! 1,000 workers of 8 GPUs, all held by 8,000 preemptible jobs of 100 queues. Nine in ten of those borrow.

use std::collections::BTreeMap;

use divan::Bencher;
use serde_json::{from_value, json};
use slotwise::benchmarks::*;
use uuid::Uuid;

use crate::pool::{Pool, plain, worker};

/// The jobs start one to a worker in turn, so to empty any worker takes a search through most of them.
fn full() -> Pool {
    let mut pool = Pool::new((0..1_000).map(|number| WorkerSpec {
        resources: [("gpu".into(), Quantity(8_000))].into(),
        devices: [("gpu".into(), (0..8).map(|unit| unit.to_string()).collect())].into(),
        ..worker(number, 16)
    }));
    let queue = |gpus: u32| json!({"guarantee": {"gpu": (gpus * 1_000).to_string()}, "preemptible": true});
    let mut queues: BTreeMap<_, _> = (0..100).map(|number| (number.to_string(), queue(8))).collect();
    queues.insert("default".into(), queue(4_000));
    pool.state.configure(from_value(json!({"queues": queues})).unwrap());
    for job in 0..8_000_i64 {
        let holding = json!({
            "assignment": job, "job": job, "worker": Uuid::from_u128(job as u128 % 1_000),
            "queue": (job % 100).to_string(), "priority": 0, "started_at": job - 8_000,
            "slots": 1, "resources": {"gpu": "1000"}, "devices": {"gpu": [(job / 1_000).to_string()]},
        });
        pool.state.hold(from_value(holding).unwrap());
    }
    (pool.last_job, pool.last_assignment) = (8_000, 8_000);
    pool
}

/// With one waiting job, which takes so many whole workers.
fn contended(workers: u32) -> Pool {
    let (mut pool, mut spec) = (full(), plain());
    spec.shape.resources.insert("gpu".into(), Quantity(8_000));
    spec.shape.gang = (workers > 1).then_some(workers);
    pool.enqueue(0, &spec, 1);
    pool
}

#[divan::bench(args = [1, 64], sample_count = 10, sample_size = 1)]
fn victims_for_a_job_of_whole_workers(bencher: Bencher, workers: u32) {
    let choose = |pool: &mut Pool| assert_eq!(pool.state.plan(0, 0).stops.len(), 8 * workers as usize);
    bencher.with_inputs(|| contended(workers)).bench_local_refs(choose);
}

/// Only 200 workers run nothing but borrowers.
#[divan::bench(sample_count = 10, sample_size = 1)]
fn first_round_of_a_job_with_too_few_victims(bencher: Bencher) {
    bencher.with_inputs(|| contended(201)).bench_local_refs(|pool| assert!(pool.state.plan(0, 0).is_empty()));
}

/// After a minute the job also asks for a reservation in each round.
#[divan::bench(args = [0, 60], sample_count = 100, sample_size = 100)]
fn later_round_of_a_job_with_too_few_victims(bencher: Bencher, waited_seconds: i64) {
    let mut pool = contended(201);
    let mut round = || assert!(pool.state.plan(waited_seconds * SECOND, 0).is_empty());
    round();
    bencher.bench_local(round);
}
