//! Workers, classes and a pool for the benchmarks to plan.

use divan::Bencher;
use serde_json::{Value, from_value, json};
use slotwise::{AssignmentId, benchmarks::*};
use uuid::Uuid;

pub const WORKERS: usize = 10_000;

pub fn worker(number: usize, slots: u32) -> WorkerSpec {
    let mut rng = fastrand::Rng::with_seed(number as u64);
    let mut any_of = |values: usize| rng.usize(..values).to_string();
    let labels = json!({
        "host": number.to_string(), "zone": any_of(5), "rack": any_of(200), "gpu": any_of(4),
        "vram": any_of(81), "disk": any_of(2), "spot": any_of(2),
    });
    let (id, name) = (Uuid::from_u128(number as u128), format!("worker-{number}"));
    from_value(json!({"id": id, "name": name, "kinds": ["k"], "slots": slots, "labels": labels, "condition": "ready"}))
        .unwrap()
}

pub fn term(key: &str, op: &str, value: usize) -> Value {
    json!({"key": key, "op": op, "values": [value.to_string()]})
}

/// A class whose shape is told from others by its number.
pub fn class(shape: usize, requires: Value, prefers: Value) -> ClassSpec {
    let id = Uuid::from_u128(shape as u128);
    let shape =
        json!({"id": id, "queue": "default", "kind": "k", "slots": 1, "requires": requires, "prefers": prefers});
    from_value(json!({"shape": shape})).unwrap()
}

pub fn plain() -> ClassSpec {
    class(0, json!([]), json!([]))
}

/// A state, and the counters that the database would keep.
#[derive(Default)]
pub struct Pool {
    pub state: PoolState,
    pub last_job: i64,
    pub last_assignment: i64,
}

impl Pool {
    pub fn new(workers: impl IntoIterator<Item = WorkerSpec>) -> Self {
        let mut pool = Self::default();
        workers.into_iter().for_each(|worker| pool.state.put_worker(worker));
        pool
    }

    pub fn enqueue(&mut self, class: usize, spec: &ClassSpec, count: i64) {
        let (class, from) = (Uuid::from_u128(class as u128).into(), self.last_job + 1);
        if !self.state.class_changed(class, from.into()) {
            self.state.put_class(class, spec.clone());
        }
        self.last_job += count;
        let items = (from..=self.last_job).map(|job| QueueItem { job: job.into(), ready_at: 0 });
        self.state.extend(class, items.collect(), false);
    }

    /// Plans and applies, and returns the plan with the number of its first assignment.
    pub fn start(&mut self) -> (Plan, i64) {
        assert!(self.state.wanted_reads().is_empty());
        let (plan, first) = (self.state.plan(0, 0), self.last_assignment + 1);
        self.state.apply(&plan, first.into(), 0);
        self.last_assignment += plan.placements.len() as i64;
        (plan, first)
    }

    /// Starts so many jobs, all on one worker, and finishes them.
    pub fn work_off(&mut self, count: usize) {
        let (plan, first) = self.start();
        assert_eq!(plan.placements.len(), count);
        let assignments: Vec<_> = (first..).take(count).map(AssignmentId::from).collect();
        self.state.release(plan.placements[0].worker, &assignments);
    }

    pub fn bench_single_jobs(mut self, bencher: Bencher) {
        let spec = plain();
        let mut round = || {
            self.enqueue(0, &spec, 1);
            self.work_off(1);
        };
        round();
        bencher.bench_local(round);
    }
}
