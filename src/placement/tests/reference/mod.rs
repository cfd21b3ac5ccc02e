//! A planner with no index, cache or parking: it looks at every job and every worker for each decision.
//!
//! It keeps its own memory from round to round. It plans daemons apart, and jobs only in a pool without them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    harness::database::{Database, Queued},
    plain_rules::units::is_share,
};
use crate::{
    ids::{JobId, WorkerId},
    placement::*,
};

mod choice;
mod daemon_room;
pub mod daemons;
mod homes;
mod packing;
mod reservations;
mod room;
mod sharing;
mod turns;
mod units;

#[derive(Default)]
pub struct Reference {
    turns: turns::Turns,
    cursors: BTreeMap<String, String>,
    preceding: BTreeSet<JobId>,
    held_rooms: BTreeMap<JobId, HeldRoom>,
}

/// One round, on a copy of the database to which each decision is committed at once.
struct Round<'a> {
    memory: &'a mut Reference,
    database: Database,
    rng: fastrand::Rng,
    /// One entry for each reserved member.
    reserved: Vec<(WorkerId, JobId, Devices)>,
    /// The jobs that room is reserved for. That lasts for the round, even if a key that moves lets one start.
    claimants: BTreeMap<JobId, Queued>,
    claims: Vec<(Shape, Option<WorkerId>)>,
    /// The workers whose extra slots a waiting job has closed.
    closed: Vec<WorkerId>,
    decisions: Decisions,
    sharing: sharing::State,
    /// As the round began.
    mix: packing::Mix,
}

#[derive(Debug, Default, PartialEq)]
pub struct Decisions {
    pub placements: Vec<(JobId, WorkerId, Devices)>,
    pub stops: Vec<Stop>,
}

/// What is counted as taken on a worker.
#[derive(Clone, Copy, PartialEq)]
enum Count {
    Nothing,
    Reserved,
    Everything,
}

impl Reference {
    pub fn plan(&mut self, database: &Database, seed: u64) -> Decisions {
        self.cursors.retain(|queue, _| database.settings.queue(queue).strategy == Strategy::RoundRobin);
        let mut round = Round::new(self, database, seed);
        round.resume_holds();
        let mut preceding = round.still_preceding();
        let mut passed_over = BTreeSet::new();
        loop {
            let mut seen = passed_over.clone();
            let firsts = round.database.queued.iter().filter(|(_, queued)| seen.insert(queued.class));
            let jobs = round.jobs();
            let turn = |(&job, queued): (&JobId, &Queued)| {
                let passes = (!preceding.contains(&job)).then(|| round.passes(&queued.spec, &jobs));
                (!round.is_within(job, &queued.spec, &jobs), Reverse(queued.spec.priority), passes, job)
            };
            let Some((.., job)) = firsts.map(turn).min() else { break };
            preceding.remove(&job);
            let (queued, bindings) =
                (round.in_allowed_way(job, &round.database.queued[&job]), round.database.bindings.clone());
            if !round.preempt(job, &queued) {
                let Some(workers) = round.decide(job, &queued) else {
                    passed_over.insert(queued.class);
                    continue;
                };
                round.take_turn(&queued.spec);
                round.commit(job, &queued, &workers, Vec::new());
            }
            if bindings != round.database.bindings {
                for other in round.database.queued.values().filter(|it| it.spec.sticky_key == queued.spec.sticky_key) {
                    passed_over.remove(&other.class);
                }
            }
        }
        round.end_passing_holds();
        round.memory.turns.forget_idle(&round.database);
        round.memory.preceding = round.still_preceding();
        round.decisions
    }
}

impl<'a> Round<'a> {
    fn new(memory: &'a mut Reference, database: &Database, seed: u64) -> Self {
        Self {
            memory,
            database: database.clone(),
            rng: fastrand::Rng::with_seed(seed),
            reserved: vec![],
            claimants: BTreeMap::new(),
            claims: vec![],
            closed: vec![],
            decisions: Decisions::default(),
            sharing: sharing::State::new(database),
            mix: packing::mix(database),
        }
    }

    /// The jobs with precedence that are the first of their classes.
    fn still_preceding(&self) -> BTreeSet<JobId> {
        let is_first = |job: &JobId| {
            let first_of = |queued: &Queued| self.database.items(queued.class, 0.into()).next();
            self.database.queued.get(job).and_then(first_of).is_some_and(|first| first.job == *job)
        };
        self.memory.preceding.iter().copied().filter(is_first).collect()
    }

    fn is_limited(&self, spec: &ClassSpec) -> bool {
        let Database { holdings, grants, settings, now, .. } = &self.database;
        let (queue, settings) = (&spec.shape.queue, settings.queue(&spec.shape.queue));
        let jobs = |counts: &dyn Fn(&&Holding) -> bool| {
            holdings.iter().filter(counts).map(|held| held.job).collect::<BTreeSet<_>>().len() as u32
        };
        let recent = grants.iter().filter(|grant| grant.queue == *queue && grant.at + settings.rate_period > *now);
        let holders = || self.sharing.holds.iter().map(|hold| &hold.queued.spec);
        let in_queue = holders().filter(|holder| holder.shape.queue == *queue).count() as u32;
        let with_key = holders().filter(|holder| holder.concurrency_key == spec.concurrency_key).count() as u32;
        settings.paused
            || settings.concurrency_limit.is_some_and(|limit| jobs(&|held| held.queue == *queue) + in_queue >= limit)
            || settings.rate_limit.is_some_and(|limit| recent.map(|grant| grant.count).sum::<u32>() + in_queue >= limit)
            || (spec.concurrency_key.is_some()
                && jobs(&|held| held.concurrency_key == spec.concurrency_key) + with_key >= spec.concurrency_limit)
    }

    /// Whether a job lacks something other than room or quota.
    fn is_barred(&self, spec: &ClassSpec) -> bool {
        self.is_limited(spec) || (spec.sticky_hard && !self.may_add_a_home(spec) && self.usable_homes(spec).is_empty())
    }

    fn decide(&mut self, job: JobId, Queued { spec, ready_at, .. }: &Queued) -> Option<Vec<WorkerSpec>> {
        let (shape, waited) = (&spec.shape, self.database.now - ready_at);
        if self.is_barred(spec) || self.lacks_quota(job, spec) {
            return None;
        }
        let seats = |worker: &WorkerSpec| self.seats(worker, shape, Count::Everything);
        let is_any_free = self.database.workers.iter().any(|worker| seats(worker) > 0 && self.has_free_slot(worker));
        let would_wait = spec.sticky_hard || waited < spec.sticky_wait;
        let mut homes = self.binding_homes(spec);
        let home = homes.iter().min_by_key(|it| (!self.starts_at_once(it, shape), !self.is_eligible(it, shape)));
        let home = home.cloned().filter(|home| {
            would_wait || self.starts_at_once(home, shape) || self.is_eligible(home, shape) && !is_any_free
        });
        if !self.has_rack(shape, None, seats) || home.as_ref().is_some_and(|home| !self.is_eligible(home, shape)) {
            self.claim(job, shape, home, waited >= self.database.settings.reserve_after);
            return None;
        }
        homes.retain(|it| home.is_some() && self.is_eligible(it, shape));
        Some(self.seat(job, shape, homes))
    }

    fn take_turn(&mut self, spec: &ClassSpec) {
        for (_, holder, _) in &self.reserved {
            let Queued { class, spec: of_holder, .. } = &self.claimants[holder];
            if turns::costs_turn(spec, of_holder, &self.database) {
                self.memory.preceding.extend(self.database.items(*class, 0.into()).next().map(|first| first.job));
            }
        }
        if self.database.settings.fairness == Fairness::Turns {
            self.memory.turns.take(spec, &self.database);
        }
    }

    /// The members get `units` if there are any, and otherwise those that the strategy picks.
    fn commit(
        &mut self,
        job: JobId,
        Queued { class, spec, .. }: &Queued,
        workers: &[WorkerSpec],
        mut units: Vec<Devices>,
    ) {
        if units.is_empty() {
            let strategy = self.database.settings.queue(&spec.shape.queue).strategy;
            units = self.pick_units_by(strategy, &spec.shape, &Vec::from_iter(workers.iter().map(|worker| worker.id)));
        }
        units.resize(workers.len(), Devices::new());
        let (queue, settings) = (&spec.shape.queue, self.database.settings.queue(&spec.shape.queue));
        if settings.strategy == Strategy::RoundRobin {
            self.memory.cursors.insert(queue.clone(), workers[workers.len() - 1].name.clone());
        }
        self.bind(spec, &workers[0]);
        self.decisions
            .placements
            .extend(workers.iter().zip(&units).map(|(worker, units)| (job, worker.id, units.clone())));
        let place = |(it, devices): (&WorkerSpec, Devices)| Placement {
            job,
            class: *class,
            queue: queue.as_str().into(),
            ready_at: 0,
            worker: it.id,
            member: None,
            devices,
        };
        self.database.commit(&Plan {
            placements: workers.iter().zip(units).map(place).collect(),
            grants: Vec::from_iter(settings.rate_limit.map(|_| Grant { queue: queue.clone(), count: 1 })),
            ..Plan::default()
        });
    }
}

fn size(shape: &Shape) -> usize {
    shape.gang.unwrap_or(1) as usize
}

/// What is not left to the units to judge.
fn by_amount<'a>(shape: &'a Shape, worker: &'a WorkerSpec) -> impl Iterator<Item = (Option<&'a str>, i128)> {
    needs(shape).filter(|&(resource, need)| !resource.is_some_and(|name| is_share(name, need, worker)))
}

/// The slots, then each resource.
fn needs(shape: &Shape) -> impl Iterator<Item = (Option<&str>, i128)> {
    let resources = shape.resources.iter().map(|(name, amount)| (Some(name.as_str()), amount.0));
    std::iter::once((None, i128::from(shape.slots))).chain(resources)
}
