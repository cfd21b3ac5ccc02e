//! Planning from the heads of classes.

use serde_json::{Value, json};

use crate::{
    ids::JobId,
    placement::{
        tests::harness::{database::Database, specs},
        *,
    },
};

fn database(slots: u32, jobs: impl IntoIterator<Item = Value>) -> Database {
    let mut database =
        Database { workers: vec![specs::worker(1, "a", &json!({"slots": slots}))], ..Database::default() };
    jobs.into_iter().for_each(|spec| _ = database.enqueue(specs::class(&spec)));
    database
}

/// What it took to run rounds until nothing more changed.
#[derive(Default)]
struct Effort {
    jobs: Vec<JobId>,
    plans: usize,
    items_read: usize,
}

fn settle(database: &mut Database, state: &mut PoolState) -> Effort {
    let mut effort = Effort::default();
    loop {
        let read = database.read_wanted(state);
        let plan = state.plan(database.now, 0);
        if plan.is_empty() && read.is_none() {
            return effort;
        }
        let first = database.commit(&plan);
        state.apply(&plan, first, database.now);
        effort.items_read += read.unwrap_or(0);
        effort.plans += usize::from(!plan.is_empty());
        effort.jobs.extend(plan.placements.iter().map(|placement| placement.job));
    }
}

#[test]
fn jobs_keep_their_order_however_their_classes_are_interleaved() {
    let mut rng = fastrand::Rng::with_seed(1);
    let runs = (0..60).flat_map(|_| vec![json!({"prefers": {"x exists": rng.u8(..30)}}); rng.usize(1..100)]);
    let mut database = database(2000, runs);
    let mut state = database.load();
    let effort = settle(&mut database, &mut state);
    assert_eq!(effort.jobs, (1..=2000).map(JobId::from).collect::<Vec<_>>());
    assert!(effort.plans < 30, "{} plans", effort.plans);
}

#[test]
fn a_lone_class_fills_whole_plans() {
    let mut database = database(2 * MAX_PLACEMENTS as u32, vec![json!({}); 3 * MAX_PLACEMENTS]);
    let mut state = database.load();
    let effort = settle(&mut database, &mut state);
    assert_eq!((effort.jobs.len(), effort.plans), (2 * MAX_PLACEMENTS, 2));
}

#[test]
fn little_is_read_of_classes_that_fit_nowhere_and_nothing_twice() {
    let unhandled = (0..1000).map(|job| json!({"kind": (job % 50).to_string(), "priority": 1}));
    let mut database = database(4, unhandled.chain([json!({})]));
    let mut state = database.load();
    let effort = settle(&mut database, &mut state);
    assert_eq!((effort.jobs, effort.items_read), (vec![1001.into()], 101));
    assert!(state.wanted_reads().is_empty());
}

#[test]
fn a_job_that_commits_late_with_a_lower_id_goes_first() {
    let mut database = database(1, vec![json!({}); 4]);
    let late = database.queued.remove(&2.into()).unwrap();
    let mut state = database.load();
    assert_eq!(settle(&mut database, &mut state).jobs, [1.into()]);
    assert!(state.class_changed(late.class, 2.into()));
    database.queued.insert(2.into(), late);
    let held = database.holdings.remove(0);
    state.release(held.worker, &[held.assignment]);
    assert!(state.plan(0, 0).is_empty(), "nothing is placed before it is read");
    assert_eq!(settle(&mut database, &mut state).jobs, [2.into()]);
}

#[test]
fn a_class_is_forgotten_with_its_last_job() {
    let mut database = database(1, [json!({})]);
    let class = database.queued[&1.into()].class;
    let mut state = database.load();
    settle(&mut database, &mut state);
    assert!(!state.class_changed(class, 2.into()));
}

#[test]
fn the_highest_job_id_ends_its_class() {
    let mut database = database(1, []);
    database.last_job = i64::MAX - 2;
    (0..2).for_each(|_| _ = database.enqueue(specs::class(&json!({"kind": "unhandled"}))));
    let mut state = database.load();
    assert_eq!(settle(&mut database, &mut state).items_read, 2);
}
