//! A planner with no index, cache or parking: it looks at every job and every worker for each decision.
//!
//! It keeps its own memory from round to round. It plans daemons apart, and jobs only in a pool without them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    harness::database::{Database, Queued},
    invariants::{is_plain, may_run, meets, share_a_rack},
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

    /// The slots, or the thousandths of a resource, that a worker has left.
    fn left(&self, worker: &WorkerSpec, resource: Option<&str>, count: Count) -> i128 {
        let amount = |slots: u32, resources: &Resources| match resource {
            None => i128::from(slots),
            Some(name) => resources.get(name).map_or(0, |amount| amount.0),
        };
        let held = self.database.charged_to(worker).filter(|_| count == Count::Everything);
        let reserved = self.reserved.iter().filter(|(on, ..)| *on == worker.id && count != Count::Nothing);
        let reserved = reserved.map(|(_, job, _)| &self.claimants[job].spec.shape);
        let reserved = reserved.chain(self.held_on(worker.id).filter(|_| count != Count::Nothing));
        amount(worker.slots, &worker.resources)
            - held.map(|held| amount(held.slots, &held.resources)).sum::<i128>()
            - reserved.map(|shape| amount(shape.slots, &shape.resources)).sum::<i128>()
    }

    fn running(&self, worker: &WorkerSpec) -> i128 {
        self.database.charged_to(worker).count() as i128
    }

    fn is_overloaded(&self, worker: &WorkerSpec) -> bool {
        worker.overloaded && self.running(worker) > 0
    }

    fn seats(&self, worker: &WorkerSpec, shape: &Shape, count: Count) -> usize {
        let may_wait = count == Count::Everything && is_plain(shape) && may_run(worker, shape);
        if may_wait && !self.is_overloaded(worker) && self.has_extra_slot(worker) {
            return 1;
        }
        self.own_seats(worker, shape, count)
    }

    fn own_seats(&self, worker: &WorkerSpec, shape: &Shape, count: Count) -> usize {
        if !may_run(worker, shape) || (count == Count::Everything && self.is_overloaded(worker)) {
            return 0;
        }
        let seats = by_amount(shape, worker).map(|(resource, need)| self.left(worker, resource, count).max(0) / need);
        (seats.min().unwrap() as usize).min(self.load(worker, count).seats(shape)).min(if shape.gang_spread {
            1
        } else {
            size(shape)
        })
    }

    fn has_free_slot(&self, worker: &WorkerSpec) -> bool {
        self.left(worker, None, Count::Everything) > 0
    }

    fn has_extra_slot(&self, worker: &WorkerSpec) -> bool {
        self.left(worker, None, Count::Everything) + i128::from(worker.prefetch) > 0
            && self.held_on(worker.id).next().is_none()
            && !self.closed.contains(&worker.id)
            && self.reserved.iter().all(|(on, ..)| *on != worker.id)
            && self.database.charged_to(worker).all(|held| held.slots == 1 && held.worker == worker.id)
    }

    fn lacks_only_slots(&self, worker: &WorkerSpec, shape: &Shape) -> bool {
        let unheld = |resource| {
            self.left(worker, resource, Count::Everything) + self.left(worker, resource, Count::Nothing)
                - self.left(worker, resource, Count::Reserved)
        };
        self.seats(worker, shape, Count::Nothing) > 0
            && self.database.load_on(worker).seats(shape) > 0
            && by_amount(shape, worker).skip(1).all(|(resource, need)| unheld(resource) >= need)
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

    /// Whether the rack of this worker, or else any rack, has a seat for every member.
    fn has_rack(&self, shape: &Shape, around: Option<&WorkerSpec>, seats: impl Fn(&WorkerSpec) -> usize) -> bool {
        let workers = &self.database.workers;
        let holds = |first| {
            workers.iter().filter(|it| share_a_rack(first, it, shape)).map(&seats).sum::<usize>() >= size(shape)
        };
        match (around, &shape.gang_within) {
            (None, Some(_)) => workers.iter().any(holds),
            _ => around.or(workers.first()).is_some_and(holds),
        }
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

    /// The best of those of the workers that have room.
    fn best(&mut self, shape: &Shape, among: &[WorkerSpec], previous: Option<&String>) -> Option<WorkerSpec> {
        let strategy = self.database.settings.queue(&shape.queue).strategy;
        let cost = |worker: &WorkerSpec| {
            let free = |resource| self.left(worker, resource, Count::Everything);
            let recency = worker.last_assignment.map_or(0, |assignment| i64::from(assignment).into());
            let by_strategy = match strategy {
                Strategy::MostFreeSlots => (-free(None), 0),
                Strategy::Pack => (free(None), 0),
                Strategy::LeastLoaded => (self.running(worker), 0),
                Strategy::MostAvailable => (-free(Some("cpu")), -free(Some("memory"))),
                Strategy::LeastRecentlyUsed => (recency, 0),
                Strategy::MostRecentlyUsed => (-recency, 0),
                Strategy::RoundRobin | Strategy::Random => (0, 0),
                Strategy::BestFit => (0, self.left_over(worker, shape)),
                Strategy::LeastFragmenting => (self.newly_stranded(worker, shape), self.left_over(worker, shape)),
            };
            (Reverse(self.merit(worker, shape)), by_strategy)
        };
        let mut tied = among.to_vec();
        tied.retain(|worker| self.seats(worker, shape, Count::Everything) > 0);
        let least = tied.iter().map(cost).min()?;
        tied.retain(|worker| cost(worker) == least);
        tied.sort_by(|left, right| left.name.cmp(&right.name));
        let previous = previous.or(self.memory.cursors.get(&shape.queue));
        let index = match strategy {
            Strategy::Random => self.rng.u32(..tied.len() as u32) as usize,
            Strategy::RoundRobin => tied.iter().position(|worker| Some(&worker.name) > previous).unwrap_or(0),
            _ => 0,
        };
        Some(tied.swap_remove(index))
    }

    fn merit(&self, worker: &WorkerSpec, shape: &Shape) -> (bool, i64) {
        let met = shape.prefers.iter().filter(|it| meets(&it.selector, worker));
        (self.has_free_slot(worker), met.map(|it| it.weight).sum())
    }

    fn claim(&mut self, job: JobId, shape: &Shape, home: Option<WorkerSpec>, has_waited_long: bool) {
        let (workers, home_id) = (self.database.workers.clone(), home.as_ref().map(|home| home.id));
        let may_claim = match workers.iter().any(|worker| worker.holds_name() && worker.prefetch > 0) {
            true => !is_plain(shape),
            false => has_waited_long && (size(shape) > 1 || shape.slots > 1 || !shape.resources.is_empty()),
        };
        if !may_claim
            || !self.has_rack(shape, home.as_ref(), |worker| self.seats(worker, shape, Count::Nothing))
            || self.claims.iter().any(|(claimed, on)| claimed == shape && (on.is_none() || *on == home_id))
        {
            return;
        }
        self.claims.push((shape.clone(), home_id));
        for worker in workers.iter().filter(|worker| size(shape) > 1 || home_id.is_none_or(|home| home == worker.id)) {
            if self.lacks_only_slots(worker, shape) {
                self.closed.push(worker.id);
            }
        }
        if !has_waited_long {
            return;
        }
        let in_rack_of = |first| Vec::from_iter(workers.iter().filter(|it| share_a_rack(first, it, shape)));
        let mut racks = Vec::from_iter(home.as_ref().map_or(&workers[..], std::slice::from_ref).iter().map(in_rack_of));
        racks.dedup();
        let choices = racks.iter().filter_map(|rack| self.reserve_among(rack, shape, home.as_ref()));
        let nearest = choices.min_by_key(|(distance, members)| {
            (*distance, members.iter().any(|it| self.is_overloaded(it)), members[0].name.clone())
        });
        self.claimants.insert(job, self.database.queued[&job].clone());
        nearest.into_iter().flat_map(|(_, members)| members).for_each(|worker| self.reserve(job, shape, worker.id));
    }

    /// The sum of the members' distances from having room, and the worker of each.
    fn reserve_among(
        &self,
        workers: &[&WorkerSpec],
        shape: &Shape,
        home: Option<&WorkerSpec>,
    ) -> Option<(i128, Vec<WorkerSpec>)> {
        let (mut total, mut members, mut next) = (0, Vec::new(), home);
        while members.len() < size(shape) {
            let offer =
                |worker: &WorkerSpec| self.seats(worker, shape, Count::Reserved).min(size(shape) - members.len());
            let distance = |worker: &WorkerSpec| -> i128 {
                let share = |(resource, need): (Option<&str>, i128)| {
                    let need = need * offer(worker) as i128;
                    let missing = need - self.usable(worker, shape, resource, offer(worker)).max(0);
                    if missing > 0 { 1 + missing * 1_000_000 / need } else { 0 }
                };
                needs(shape).map(share).sum()
            };
            let unused = workers.iter().copied().filter(|worker| !members.contains(*worker));
            let nearest = unused.min_by_key(|it| (Reverse(offer(it)), distance(it), self.is_overloaded(it), &it.name));
            let worker = next.take().or(nearest).filter(|worker| offer(worker) > 0)?;
            total += distance(worker) * offer(worker) as i128;
            members.extend(vec![worker.clone(); offer(worker)]);
        }
        Some((total, members))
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
