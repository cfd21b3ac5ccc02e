//! The planner alone, without a database: `cargo bench --features benchmarks --bench planner`.

use std::{cmp::Reverse, collections::BTreeMap};

use divan::{Bencher, counter::ItemsCount};
use serde_json::{Value, from_value, json};
use slotwise::{AssignmentId, JobId, WorkerId, benchmarks::*};
use uuid::Uuid;

const WORKERS: usize = 10_000;

fn main() {
    divan::main();
}

fn worker(number: usize, slots: u32) -> WorkerSpec {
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

fn term(key: &str, op: &str, value: usize) -> Value {
    json!({"key": key, "op": op, "values": [value.to_string()]})
}

/// A class whose shape is told from others by its number.
fn class(shape: usize, requires: Value, prefers: Value) -> ClassSpec {
    let id = Uuid::from_u128(shape as u128);
    let shape =
        json!({"id": id, "queue": "default", "kind": "k", "slots": 1, "requires": requires, "prefers": prefers});
    from_value(json!({"shape": shape})).unwrap()
}

fn plain() -> ClassSpec {
    class(0, json!([]), json!([]))
}

/// A state, and the counters that the database would keep.
#[derive(Default)]
struct Pool {
    state: PoolState,
    last_job: i64,
    last_assignment: i64,
}

impl Pool {
    fn new(workers: impl IntoIterator<Item = WorkerSpec>) -> Self {
        let mut pool = Self::default();
        workers.into_iter().for_each(|worker| pool.state.put_worker(worker));
        pool
    }

    fn enqueue(&mut self, class: usize, spec: &ClassSpec, count: i64) {
        let (class, from) = (Uuid::from_u128(class as u128).into(), self.last_job + 1);
        if !self.state.class_changed(class, from.into()) {
            self.state.put_class(class, spec.clone());
        }
        self.last_job += count;
        let items = (from..=self.last_job).map(|job| QueueItem { job: job.into(), ready_at: 0 });
        self.state.extend(class, items.collect(), false);
    }

    /// Plans and applies, and returns the plan with the number of its first assignment.
    fn start(&mut self) -> (Plan, i64) {
        assert!(self.state.wanted_reads().is_empty());
        let (plan, first) = (self.state.plan(0, 0), self.last_assignment + 1);
        self.state.apply(&plan, first.into(), 0);
        self.last_assignment += plan.placements.len() as i64;
        (plan, first)
    }

    /// Starts so many jobs, all on one worker, and finishes them.
    fn work_off(&mut self, count: usize) {
        let (plan, first) = self.start();
        assert_eq!(plan.placements.len(), count);
        let assignments: Vec<_> = (first..).take(count).map(AssignmentId::from).collect();
        self.state.release(plan.placements[0].worker, &assignments);
    }

    fn bench_single_jobs(mut self, bencher: Bencher) {
        let spec = plain();
        let mut round = || {
            self.enqueue(0, &spec, 1);
            self.work_off(1);
        };
        round();
        bencher.bench_local(round);
    }
}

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

/// 10,000 workers of 7 labels, and 1,000 jobs in 100 classes.
#[divan::bench_group(sample_count = 10, sample_size = 1)]
mod mixed_fleet {
    use super::*;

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

    #[divan::bench(sample_count = 3)]
    fn plain_scan_and_sort(bencher: Bencher) {
        let (workers, jobs, plan) = (workers(), jobs(), loaded().start().0);
        let planned: Vec<_> = plan.placements.iter().map(|placement| (placement.job, placement.worker)).collect();
        bencher.bench_local(|| assert_eq!(scan_and_sort(&workers, &jobs), planned));
    }

    /// No shape has been matched or ranked yet.
    #[divan::bench]
    fn planner_cold(bencher: Bencher) {
        bencher.with_inputs(loaded).bench_local_refs(|pool| pool.state.plan(0, 0));
    }

    /// The same jobs came and went before.
    #[divan::bench]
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
}

/// 1,000 workers, and so many daemons that each have one copy up.
#[divan::bench_group]
mod daemons_at_rest {
    use super::*;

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
}

/// 1,000 workers of 8 GPUs, all held by 8,000 preemptible jobs of 100 queues. Nine in ten of those borrow.
#[divan::bench_group(sample_count = 10, sample_size = 1)]
mod shared_fleet {
    use super::*;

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

    #[divan::bench(args = [1, 64])]
    fn victims_for_a_job_of_whole_workers(bencher: Bencher, workers: u32) {
        let choose = |pool: &mut Pool| assert_eq!(pool.state.plan(0, 0).stops.len(), 8 * workers as usize);
        bencher.with_inputs(|| contended(workers)).bench_local_refs(choose);
    }

    /// Only 200 workers run nothing but borrowers.
    #[divan::bench]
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
}
