//! Whether a waiting job would fit if some running jobs had ended.

use crate::placement::{
    Devices, Map,
    backlog::ShapeState,
    fleet::{
        Horizon, WorkerKey, WorkerSet, WorkerState, WorkerStateManager,
        racks::{self, SeatsByRack},
        seat_all,
    },
    rules::{
        quota::{self, Bound},
        reservation::Reserved,
    },
    running::{Job, Running, Terms},
};

/// A job that lacks room or quota.
#[derive(Clone, Copy)]
pub struct Contender<'a> {
    pub terms: &'a Terms,
    pub state: &'a ShapeState,
    /// The worker that must hold it, or its first members.
    pub home: Option<WorkerKey>,
    pub is_within_guarantee: bool,
}

pub struct Prospect<'a> {
    job: Contender<'a>,
    running: &'a Running,
    fleet: &'a WorkerStateManager,
    workers: WorkerSet,
    /// Copies of the workers that jobs are taken from.
    changed: Map<WorkerKey, WorkerState>,
    seats: SeatsByRack<'a>,
    /// The bounds that the job would pass as things are.
    bounds: Vec<Bound<'a>>,
}

impl<'a> Prospect<'a> {
    pub fn new(job: Contender<'a>, running: &'a Running, fleet: &'a WorkerStateManager) -> Self {
        let members = job.state.shape.members();
        let workers = match job.home {
            Some(home) if members == 1 => WorkerSet::from([home]),
            Some(home) if let Some(rack) = racks::around(home, &job.state.shape, fleet) => {
                rack & &*job.state.workers(fleet)
            }
            _ => job.state.workers(fleet).into_owned(),
        };
        let account = running.ledger().and_then(|ledger| ledger.account(&job.terms.queue));
        let bounds = account.into_iter().flat_map(|account| quota::bounds(job.terms, members, account));
        Self {
            seats: SeatsByRack::new(&job.state.shape, &workers, fleet, |worker| seats(worker, job.state)),
            bounds: bounds.filter(|bound| bound.excess() > 0).collect(),
            changed: Map::default(),
            job,
            running,
            fleet,
            workers,
        }
    }

    /// Takes a running job as ended, or as running again if `times` is -1.
    pub fn end(&mut self, other: &Job, times: i32) {
        let (running, fleet, Contender { terms, .. }) = (self.running, self.fleet, self.job);
        for bound in self.bounds.iter_mut().filter(|bound| bound.counts(&other.terms, terms)) {
            bound.held -= other.measure(bound.measure) * i128::from(times);
        }
        for attempt in other.assignments().filter_map(|assignment| running.get(assignment)) {
            let end = |worker: &mut WorkerState| worker.take(&attempt.terms.need, &attempt.devices, false, -times);
            self.change(fleet.charged_for(attempt.worker), end);
        }
    }

    /// Takes a reservation as lifted.
    pub fn disregard(&mut self, Reserved { worker, need, members, devices }: Reserved<'_>) {
        self.change(worker, |worker| worker.withhold(need, devices, -i64::from(members)));
    }

    fn change(&mut self, key: WorkerKey, change: impl FnOnce(&mut WorkerState)) {
        if self.workers.contains(key) {
            let worker = self.changed.entry(key).or_insert_with(|| self.fleet[key].clone());
            let before = seats(worker, self.job.state);
            change(worker);
            self.seats.change(key, before, seats(worker, self.job.state));
        }
    }

    /// Whether the job lacks quota, and gets it from the jobs that have been told to stop.
    pub fn awaits_quota(&self) -> bool {
        !self.bounds.is_empty() && self.bounds.iter().all(|bound| bound.excess() <= bound.stopping)
    }

    pub fn fits(&self) -> bool {
        self.seats.have_room()
            && self.job.home.is_none_or(|home| seats(self.worker(home), self.job.state) > 0)
            && self.bounds.iter().all(|bound| bound.excess() <= 0)
    }

    /// The worker of each member: the home, then those that jobs leave, so that free room stays free.
    pub fn seat(&self) -> Vec<WorkerKey> {
        let (state, fleet) = (self.job.state, self.fleet);
        let mut workers: Vec<_> = self.workers.iter().filter(|&key| seats(self.worker(key), state) > 0).collect();
        let is_unchanged = |key: WorkerKey| self.worker(key).running == fleet[key].running;
        workers.sort_by_cached_key(|&key| (Some(key) != self.job.home, is_unchanged(key), fleet.rank(key)));
        self.seats.keep_one_rack(&mut workers);
        let all = workers.into_iter().flat_map(|key| std::iter::repeat_n(key, seats(self.worker(key), state) as usize));
        all.take(state.shape.members() as usize).collect()
    }

    /// The units of each member on those seats. Empty if none takes any.
    pub fn pick_devices(&self, seats: &[WorkerKey]) -> Vec<Devices> {
        seat_all(seats, &self.job.state.need, |key| self.worker(key).clone())
    }

    fn worker(&self, key: WorkerKey) -> &WorkerState {
        self.changed.get(&key).unwrap_or(&self.fleet[key])
    }
}

/// Extra slots do not count: nobody is stopped so that a job can wait in one.
fn seats(worker: &WorkerState, state: &ShapeState) -> u32 {
    state.shape.usable(worker.seats(&state.need, Horizon::Now))
}
