//! What must be true of the starts and stops of daemons in any plan. It shares no code with the planner.

use super::may_run;
use crate::placement::{
    tests::{harness::database::Database, plain_rules::units},
    *,
};

pub fn check(before: &Database, after: &Database, plan: &Plan) {
    let stops = Vec::from_iter(plan.stops.iter().filter(|stop| stop.preempted_by.is_none()));
    for stop in &stops {
        let runs = before.spec(stop.worker).daemons;
        let run = runs.iter().find(|run| run.assignment == Some(stop.assignment)).expect("a stop is of a run");
        assert!(before.holdings.iter().any(|held| (held.worker, held.assignment) == (stop.worker, stop.assignment)));
        assert_eq!(stops.iter().filter(|other| *other == stop).count(), 1);
        assert!(!run.stopping || run.stop_at.is_some_and(|time| time <= before.now), "{run:?} is stopped early");
    }
    for daemon in &before.settings.daemons {
        let starts = Vec::from_iter(plan.daemon_starts.iter().filter(|start| start.daemon == daemon.name));
        for worker in starts.iter().map(|start| before.worker(start.worker)) {
            assert!(may_run(worker, &daemon.shape), "{} starts on a wrong worker", daemon.name);
            let runs = after.holdings.iter().filter(|held| held.daemon.as_ref() == Some(&daemon.name));
            assert_eq!(runs.filter(|held| after.worker(held.worker).name == worker.name).count(), 1, "two on a worker");
        }
        let (was, is) = (running(daemon, before), running(daemon, after));
        let stopped = Vec::from_iter(was.iter().filter(|old| is.iter().all(|it| it.worker.id != old.worker.id)));
        match daemon.replicas {
            Some(replicas) => {
                let spares = is.iter().filter(|copy| !copy.belongs).count().max(1);
                assert!(starts.is_empty() || is.len() <= replicas as usize + spares, "too many of {}", daemon.name);
                check_replicas(daemon, replicas as usize, &was, &stopped, before);
            }
            None => {
                check_replacements(daemon, &was, Vec::from_iter(stopped.into_iter().filter(|it| it.belongs)), before)
            }
        }
    }
}

/// A copy that runs, and has not been told to stop.
pub struct RunningCopy<'a> {
    pub worker: &'a WorkerSpec,
    pub held: &'a Holding,
    pub is_up: bool,
    pub is_outdated: bool,
    pub belongs: bool,
}

pub fn running<'a>(daemon: &Daemon, database: &'a Database) -> Vec<RunningCopy<'a>> {
    let copy = |worker: &'a WorkerSpec| {
        let run = worker.daemons.iter().find(|run| run.daemon == daemon.name && !run.stopping)?;
        let held =
            database.holdings.iter().find(|it| Some(it.assignment) == run.assignment && it.worker == worker.id)?;
        if held.stopping {
            return None;
        }
        let is_up = run.ready && worker.condition != Condition::Unhealthy;
        Some(RunningCopy {
            worker,
            held,
            is_up,
            is_outdated: run.revision != daemon.revision,
            belongs: belongs(daemon, worker),
        })
    };
    database.workers.iter().filter(|worker| worker.holds_name()).filter_map(copy).collect()
}

pub fn belongs(daemon: &Daemon, worker: &WorkerSpec) -> bool {
    worker.holds_name()
        && worker.condition != Condition::Draining
        && may_run(&WorkerSpec { condition: Condition::Ready, ..worker.clone() }, &daemon.shape)
}

/// The copies that have run for the last time.
pub fn finished(daemon: &Daemon, database: &Database) -> usize {
    let is_last = |run: &DaemonRun| match (daemon.restart, run.end) {
        (Restart::Never, Some(RunEnd::Lost | RunEnd::Stopped)) => daemon.replicas.is_none(),
        (Restart::Never, Some(_)) | (Restart::OnFailure, Some(RunEnd::Completed)) => true,
        _ => false,
    };
    let runs = database.workers.iter().filter(|worker| belongs(daemon, worker)).flat_map(|worker| &worker.daemons);
    runs.filter(|run| run.daemon == daemon.name && run.revision == daemon.revision && is_last(run)).count()
}

/// Below the count, only one replacement or a move may take a copy down, and a move never takes the last.
fn check_replicas(
    daemon: &Daemon,
    replicas: usize,
    was: &[RunningCopy<'_>],
    stopped: &[&RunningCopy<'_>],
    before: &Database,
) {
    let staying = Vec::from_iter(was.iter().filter(|it| stopped.iter().all(|gone| gone.worker.id != it.worker.id)));
    let left = staying.iter().filter(|copy| copy.is_up).count() + finished(daemon, before);
    if left >= replicas {
        return;
    }
    let lost = stopped.iter().copied().filter(|copy| copy.is_up);
    let (replaced, moved): (Vec<_>, Vec<_>) = lost.partition(|copy| copy.belongs);
    if replaced.is_empty() {
        assert!(moved.is_empty() || left > 0, "the last copy of {} is stopped", daemon.name);
        return;
    }
    assert!(staying.iter().all(|copy| copy.is_up), "two copies of {} are down", daemon.name);
    // Others may go with it only if they were beyond the count.
    assert!(replaced.len() + moved.len() == 1 || left + 1 == replicas, "two copies of {} go down", daemon.name);
    assert!(replaced.iter().any(|copy| may_be_replaced(daemon, copy, before)), "{} loses a copy", daemon.name);
}

fn check_replacements(daemon: &Daemon, was: &[RunningCopy<'_>], replaced: Vec<&RunningCopy<'_>>, before: &Database) {
    assert!(replaced.len() <= 1, "two copies of {} are replaced at once", daemon.name);
    let Some(copy) = replaced.first() else { return };
    assert!(may_be_replaced(daemon, copy, before), "{} is stopped for a copy that does not fit", daemon.name);
    let runs = before.workers.iter().filter(|worker| belongs(daemon, worker)).flat_map(|worker| &worker.daemons);
    let mut open = runs.filter(|run| run.daemon == daemon.name && run.assignment.is_some());
    assert!(!open.any(|run| run.stopping), "{} is replaced on two workers at once", daemon.name);
    if daemon.wait_for_ready {
        let mut down = was.iter().filter(|other| other.belongs && !other.is_up);
        assert!(down.all(|other| other.is_outdated && !copy.is_up), "two copies of {} are down", daemon.name);
    }
}

/// Whether the copy is outdated, and a new one would fit in its place at once.
fn may_be_replaced(daemon: &Daemon, copy: &RunningCopy<'_>, before: &Database) -> bool {
    let (shape, worker, mut load) = (&daemon.shape, copy.worker, before.load_on(copy.worker));
    load.held.retain(|held| held.assignment != copy.held.assignment);
    let has = |(name, need): (&String, &Quantity)| {
        let held: i128 = load.held.iter().map(|held| units::amount(&held.resources, name)).sum();
        units::is_share(name, need.0, worker) || held + need.0 <= units::amount(&worker.resources, name)
    };
    let slots: u32 = load.held.iter().map(|held| held.slots).sum();
    copy.is_outdated
        && may_run(worker, shape)
        && (shape.slots <= copy.held.slots || slots + shape.slots <= worker.slots)
        && shape.resources.iter().all(has)
        && load.seats(shape) > 0
}
