//! 10,000 workers of 7 labels, and 1,000 jobs in 100 classes.

use std::{cmp::Reverse, collections::BTreeMap};

use divan::Bencher;
use serde_json::json;
use slotwise::{AssignmentId, JobId, WorkerId, benchmarks::*};

use crate::pool::{Pool, WORKERS, class, term, worker};

fn workers() -> Vec<WorkerSpec> {
    (0..WORKERS).map(|number| worker(number, 4 + number as u32 % 5)).collect()
}

/// The class of each job, in the order of ids.
fn jobs() -> Vec<(usize, ClassSpec)> {
    let spec = |number: usize| {
        let requires = json!([term("gpu", "not_in", number % 4), term("vram", "ge", number / 2)]);
        let prefer = |key, value, weight| json!({"selector": [term(key, "in", value)], "weight": weight});
        class(number, requires, json!([prefer("zone", number % 5, 100), prefer("spot", 1, -50)]))
    };
    (0..1_000).map(|job| (job % 100, spec(job % 100))).collect()
}

fn loaded() -> Pool {
    let mut pool = Pool::new(workers());
    jobs().iter().for_each(|(class, spec)| pool.enqueue(*class, spec, 1));
    pool
}

fn scan_and_sort(workers: &[WorkerSpec], jobs: &[(usize, ClassSpec)]) -> Vec<(JobId, WorkerId)> {
    let mut free: Vec<_> = workers.iter().map(|worker| worker.slots).collect();
    let place = |(job, (_, ClassSpec { shape, .. })): (i64, &(usize, ClassSpec))| {
        let score = |worker: &WorkerSpec| -> i64 {
            shape.prefers.iter().filter(|it| it.selector.holds(&worker.labels)).map(|it| it.weight).sum()
        };
        let eligible = workers.iter().enumerate().filter(|&(index, it)| free[index] > 0 && it.matches(shape));
        let mut ranked: Vec<_> =
            eligible.map(|(index, it)| (Reverse(score(it)), Reverse(free[index]), &it.name, index)).collect();
        ranked.sort_unstable();
        free[ranked[0].3] -= 1;
        (job.into(), workers[ranked[0].3].id)
    };
    (1..).zip(jobs).map(place).collect()
}

#[divan::bench(sample_count = 3, sample_size = 1)]
fn plain_scan_and_sort(bencher: Bencher) {
    let (workers, jobs, plan) = (workers(), jobs(), loaded().start().0);
    let planned: Vec<_> = plan.placements.iter().map(|placement| (placement.job, placement.worker)).collect();
    bencher.bench_local(|| assert_eq!(scan_and_sort(&workers, &jobs), planned));
}

/// No shape has been matched or ranked yet.
#[divan::bench(sample_count = 10, sample_size = 1)]
fn planner_cold(bencher: Bencher) {
    bencher.with_inputs(loaded).bench_local_refs(|pool| pool.state.plan(0, 0));
}

/// The same jobs came and went before.
#[divan::bench(sample_count = 10, sample_size = 1)]
fn planner_warm(bencher: Bencher) {
    let warmed = || {
        let mut pool = loaded();
        let (plan, first) = pool.start();
        let mut held = BTreeMap::<_, Vec<AssignmentId>>::new();
        for (number, placement) in (first..).zip(plan.placements) {
            held.entry(placement.worker).or_default().push(number.into());
        }
        held.into_iter().for_each(|(worker, assignments)| pool.state.release(worker, &assignments));
        jobs().iter().for_each(|(class, spec)| pool.enqueue(*class, spec, 1));
        pool
    };
    bencher.with_inputs(warmed).bench_local_refs(|pool| pool.state.plan(0, 0));
}
