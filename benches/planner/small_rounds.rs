//! The cost of placing plain jobs, alone and beside much that waits or idles.

use divan::{Bencher, counter::ItemsCount};
use serde_json::{from_value, json};
use slotwise::benchmarks::*;

use crate::pool::{Pool, WORKERS, class, plain, term, worker};

/// Plan, apply and release.
#[divan::bench]
fn plain_jobs_on_one_worker(bencher: Bencher) {
    let (mut pool, spec) = (Pool::new([worker(0, 1_000)]), plain());
    bencher.counter(ItemsCount::new(1_000_usize)).bench_local(|| {
        pool.enqueue(0, &spec, 1_000);
        pool.work_off(1_000);
    });
}

/// As above, in a pool that keeps a ledger.
#[divan::bench]
fn plain_jobs_under_a_maximum(bencher: Bencher) {
    let (mut pool, spec) = (Pool::new([worker(0, 1_000)]), plain());
    pool.state.configure(from_value(json!({"queues": {"default": {"max_resources": {"slots": "1000000"}}}})).unwrap());
    bencher.counter(ItemsCount::new(1_000_usize)).bench_local(|| {
        pool.enqueue(0, &spec, 1_000);
        pool.work_off(1_000);
    });
}

#[divan::bench(args = [1, WORKERS])]
fn one_job_beside_idle_workers(bencher: Bencher, workers: usize) {
    Pool::new((0..workers).map(|number| worker(number, 4))).bench_single_jobs(bencher);
}

#[divan::bench]
fn one_job_behind_10_000_shapes_that_fit_nowhere(bencher: Bencher) {
    let mut pool = Pool::new((0..WORKERS).map(|number| worker(number, 4)));
    for shape in 1..=10_000 {
        pool.enqueue(shape, &class(shape, json!([term("gpu", "in", 100 + shape)]), json!([])), 2);
    }
    pool.bench_single_jobs(bencher);
}

#[divan::bench]
fn one_free_slot_for_10_000_tenants(bencher: Bencher) {
    let mut pool = Pool::new([worker(0, 1)]);
    for tenant in 0..10_000 {
        pool.enqueue(tenant, &ClassSpec { tenant: Some(tenant.to_string()), ..plain() }, 100);
    }
    bencher.bench_local(|| pool.work_off(1));
}

#[divan::bench]
fn one_free_slot_for_100_000_concurrency_keys(bencher: Bencher) {
    let mut pool = Pool::new([worker(0, 1)]);
    for key in 0..100_000 {
        pool.enqueue(key, &ClassSpec { concurrency_key: Some(key.to_string()), ..plain() }, 2);
    }
    bencher.bench_local(|| pool.work_off(1));
}

/// Another worker is idle all the while.
#[divan::bench]
fn one_free_slot_at_the_home_of_100_000_hard_keys(bencher: Bencher) {
    let mut pool = Pool::new([worker(0, 1), worker(1, 1)]);
    for key in 0..100_000 {
        pool.enqueue(key, &ClassSpec { sticky_key: Some(key.to_string()), sticky_hard: true, ..plain() }, 2);
        pool.state.bind(&key.to_string(), vec!["worker-0".into()]);
    }
    pool.work_off(1);
    bencher.bench_local(|| pool.work_off(1));
}
