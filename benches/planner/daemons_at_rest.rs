//! 1,000 workers, and so many daemons that each have one copy up.

use std::collections::BTreeMap;

use divan::Bencher;
use serde_json::{from_value, json};
use slotwise::benchmarks::*;
use uuid::Uuid;

use crate::pool::{Pool, term, worker};

/// Each daemon has one replica on any worker, or no replicas and one worker that it matches.
fn settled(daemons: usize, replicas: Option<u32>) -> Pool {
    let mut pool = Pool::default();
    let define = |number: usize| {
        let requires = Vec::from_iter(replicas.is_none().then(|| term("host", "in", number)));
        let id = Uuid::from_u128(1 + number as u128);
        let shape = json!({"id": id, "queue": "default", "kind": "k", "slots": 1, "requires": requires});
        json!({"name": number.to_string(), "revision": number, "shape": shape, "restart": "always", "replicas": replicas})
    };
    pool.state.configure(from_value(json!({"daemons": Vec::from_iter((0..daemons).map(define))})).unwrap());
    for number in 0..1_000 {
        let mut worker = worker(number, 4);
        if number < daemons {
            let run = json!({
                "daemon": number.to_string(), "revision": number, "assignment": number, "job": number,
                "worker": worker.id, "queue": "default", "priority": 0, "started_at": -60 * SECOND, "slots": 1,
            });
            worker.daemons.push(from_value(run.clone()).unwrap());
            pool.state.hold(from_value(run).unwrap());
        }
        pool.state.put_worker(worker);
    }
    (pool.last_job, pool.last_assignment) = (1_000, 1_000);
    assert!(pool.start().0.is_empty() && pool.state.daemon_statuses().all(|(_, status)| status.reason.is_none()));
    pool
}

#[divan::bench(args = [0, 1_000])]
fn one_job_beside_daemons(bencher: Bencher, daemons: usize) {
    settled(daemons, None).bench_single_jobs(bencher);
}

#[divan::bench(args = [0, 1_000])]
fn one_job_beside_replicas(bencher: Bencher, daemons: usize) {
    settled(daemons, Some(1)).bench_single_jobs(bencher);
}

/// A scheduler asks up to four times a second.
#[divan::bench]
fn statuses_of_1_000(bencher: Bencher) {
    let pool = settled(1_000, Some(1));
    bencher.bench_local(|| BTreeMap::from_iter(pool.state.daemon_statuses()));
}
