//! The reference planner's quotas, fairness by usage, preemption and held room.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Count, Round, size};
use crate::{
    ids::{JobId, WorkerId},
    placement::{
        tests::{
            harness::database::{Database, Queued},
            invariants::share_a_rack,
            plain_rules::{quotas::Whole, units},
        },
        *,
    },
};

#[derive(Clone)]
pub struct Hold {
    job: JobId,
    pub queued: Queued,
    workers: Vec<WorkerId>,
    devices: Vec<Devices>,
}

impl Hold {
    /// Its share by memory counts by the smallest of its units.
    fn counted(&self, database: &Database) -> ClassSpec {
        let mut spec = self.queued.spec.clone();
        let members = self.workers.iter().zip(&self.devices);
        let sizes = members.map(|(&on, units)| units::unit_memory(&spec.shape.resources, database.worker(on), units));
        spec.shape.unit_memory = sizes.filter(|sizes| !sizes.is_empty()).min().unwrap_or_default();
        spec
    }
}

/// How a job would get its room.
struct Found {
    /// The jobs whose ends it needs, the least important first.
    ending: Vec<JobId>,
    workers: Vec<WorkerId>,
    devices: Vec<Devices>,
}

/// What a search for victims depends on. One that fails is not made again in the same round.
type Question = (Shape, i32, Option<bool>, Option<String>, Option<WorkerId>);

pub struct State {
    pub holds: Vec<Hold>,
    /// The jobs that could be preempted as the round began, the least important first.
    preemptible: Vec<Whole>,
    victims: Vec<JobId>,
    failed: Vec<Question>,
}

impl State {
    pub fn new(database: &Database) -> Self {
        let mut preemptible = Whole::running(database);
        preemptible.retain(|job| job.preemptible && !job.stopping);
        preemptible.sort_by_key(|job| (job.priority, Reverse(job.start)));
        Self { holds: Vec::new(), preemptible, victims: Vec::new(), failed: Vec::new() }
    }
}

impl Round<'_> {
    /// The jobs that run or have held room.
    pub(super) fn jobs(&self) -> Vec<Whole> {
        let holders = self
            .sharing
            .holds
            .iter()
            .map(|hold| Whole::waiting(hold.job, &hold.counted(&self.database), &self.database));
        let mut holders: Vec<_> = holders.collect();
        holders.sort_by_key(|job| job.id);
        [Whole::running(&self.database), holders].concat()
    }

    /// One shape for each member.
    pub(super) fn held_on(&self, worker: WorkerId) -> impl Iterator<Item = &Shape> {
        self.sharing
            .holds
            .iter()
            .flat_map(move |hold| hold.workers.iter().filter(move |on| **on == worker).map(|_| &hold.queued.spec.shape))
    }

    pub(super) fn units_held_on(&self, worker: WorkerId) -> impl Iterator<Item = (&Resources, Devices)> {
        self.sharing.holds.iter().flat_map(move |hold| {
            let members = hold.workers.iter().zip(&hold.devices).filter(move |(on, _)| **on == worker);
            members.map(|(_, units)| (&hold.queued.spec.shape.resources, units.clone()))
        })
    }

    pub(super) fn lacks_quota(&self, job: JobId, spec: &ClassSpec) -> bool {
        Whole::waiting(job, spec, &self.database).passes_a_quota(&self.jobs(), &self.database)
    }

    pub(super) fn is_within(&self, job: JobId, spec: &ClassSpec, jobs: &[Whole]) -> bool {
        let as_before = |it: &Whole| {
            let mut job = it.clone();
            job.stopping &= !self.sharing.victims.contains(&job.id);
            job
        };
        !self.database.settings.queue(&spec.shape.queue).guarantee.is_empty()
            && Whole::is_within_anywhere(job, spec, &Vec::from_iter(jobs.iter().map(as_before)), &self.database)
    }

    /// Of its queue, and of its tenant.
    pub(super) fn passes(&self, spec: &ClassSpec, jobs: &[Whole]) -> [u64; 2] {
        if self.database.settings.fairness == Fairness::Turns {
            return self.memory.turns.passes(spec);
        }
        let mut pool = BTreeMap::<&str, i128>::new();
        for worker in self.database.workers.iter().filter(|worker| worker.holds_name()) {
            *pool.entry("slots").or_default() += i128::from(worker.slots) * 1000;
            worker.resources.iter().for_each(|(name, amount)| *pool.entry(name.as_str()).or_default() += amount.0);
        }
        let share = |of_tenant: bool, weight: u32| {
            let counts = |job: &&Whole| {
                !job.stopping && job.queue == spec.shape.queue && (!of_tenant || job.tenant == spec.tenant)
            };
            let shares = pool.iter().filter(|(_, total)| **total > 0).map(|(name, total)| {
                let held: i128 = jobs.iter().filter(counts).map(|job| job.usage(name)).sum();
                (held * 1_000_000_000_000 / (total * units::ONE / 1000 * i128::from(weight))) as u64
            });
            shares.max().unwrap_or(0)
        };
        // A tenant's share decides nothing between queues.
        let is_rival = |it: &Queued| it.spec.shape.queue == spec.shape.queue && it.spec.tenant != spec.tenant;
        let of_tenant = if self.database.queued.values().any(is_rival) { share(true, 1) } else { 0 };
        [share(false, self.database.settings.queue(&spec.shape.queue).weight), of_tenant]
    }

    /// Asks a question about the pool as it would be without some jobs.
    fn without<T>(&mut self, jobs: &[JobId], ask: impl FnOnce(&Self) -> T) -> T {
        let all = self.database.holdings.clone();
        self.database.holdings.retain(|held| !jobs.contains(&held.job));
        let answer = ask(self);
        self.database.holdings = all;
        answer
    }

    fn stopping(&self) -> Vec<JobId> {
        Whole::running(&self.database).iter().filter(|job| job.stopping).map(|job| job.id).collect()
    }

    fn fits_at(
        &self,
        job: JobId,
        queued: &Queued,
        home: Option<&WorkerSpec>,
        seats: impl Fn(&WorkerSpec) -> usize,
    ) -> bool {
        self.has_rack(&queued.spec.shape, home, &seats)
            && home.is_none_or(|home| seats(home) > 0)
            && !self.lacks_quota(job, &queued.spec)
    }

    fn fits(&self, job: JobId, queued: &Queued, seats: impl Fn(&WorkerSpec) -> usize) -> bool {
        self.starting_places(queued).iter().any(|home| self.fits_at(job, queued, home.as_ref(), &seats))
    }

    /// Whether a preemptible job borrows any of what a queue's guarantee names.
    fn is_lent(&self, queue: &str, jobs: &[Whole]) -> bool {
        let mut staying = self.sharing.preemptible.iter().filter(|job| !self.sharing.victims.contains(&job.id));
        staying.any(|job| {
            job.asks_for_any(&self.database.settings.queue(queue).guarantee) && job.borrows(jobs, &self.database)
        })
    }

    /// Holds room for a job that needs victims and finds them, or starts it in reserved room, and says whether it did.
    pub(super) fn preempt(&mut self, job: JobId, queued: &Queued) -> bool {
        let (spec, shape, jobs) = (&queued.spec, &queued.spec.shape, self.jobs());
        let is_within = self.is_within(job, spec, &jobs);
        let contends = self.sharing.preemptible.first().is_some_and(|it| is_within || it.priority < spec.priority);
        if !contends
            || self.is_barred(spec)
            || self.fits(job, queued, |it| self.own_seats(it, shape, Count::Everything))
        {
            return false;
        }
        self.starting_places(queued).iter().any(|home| self.preempt_at(job, queued, home.as_ref(), is_within))
    }

    fn preempt_at(&mut self, job: JobId, queued: &Queued, home: Option<&WorkerSpec>, is_within: bool) -> bool {
        let (spec, stopping) = (&queued.spec, self.stopping());
        let found: Vec<_> = self.ways(queued).iter().filter_map(|way| self.search(job, way, home, is_within)).collect();
        let importance = |job: &JobId| self.sharing.preemptible.iter().position(|it| it.id == *job);
        let cost = |it: &Found| {
            let victims = it.ending.iter().rev().filter(|job| !stopping.contains(job));
            (Vec::from_iter(victims.map(importance)), !it.ending.is_empty())
        };
        let Some(Found { mut ending, workers, devices }) = found.into_iter().min_by_key(cost) else { return false };
        if ending.is_empty() {
            self.take_turn(spec);
            self.commit(
                job,
                queued,
                &Vec::from_iter(workers.iter().map(|&id| self.database.worker(id).clone())),
                devices,
            );
            return true;
        }
        ending.retain(|job| !stopping.contains(job));
        if !ending.is_empty() {
            ending.iter().for_each(|&victim| self.stop(victim, job));
            self.bind(spec, &self.database.worker(workers[0]).clone());
            self.take_turn(spec);
            self.memory.held_rooms.insert(
                job,
                HeldRoom { class: queued.class, workers: workers.clone(), devices: devices.clone(), victims: ending },
            );
        }
        let queued = self.database.queued.remove(&job).unwrap();
        self.sharing.holds.push(Hold { job, queued, workers, devices });
        true
    }

    fn search(&mut self, job: JobId, queued: &Queued, at: Option<&WorkerSpec>, is_within: bool) -> Option<Found> {
        let (spec, shape, jobs, home) = (&queued.spec, &queued.spec.shape, self.jobs(), at.map(|home| home.id));
        let has_tenant_maximum = !self.database.settings.queue(&shape.queue).tenant_max_resources.is_empty();
        let tenant = spec.tenant.clone().filter(|_| has_tenant_maximum);
        let question = |home| (shape.clone(), spec.priority, spec.preemptible, tenant.clone(), home);
        if self.sharing.failed.contains(&question(home)) || self.sharing.failed.contains(&question(None)) {
            return None;
        }

        let (contender, stopping) = (Whole::waiting(job, spec, &self.database), self.stopping());
        let candidates = self.sharing.preemptible.iter().filter(|victim| {
            victim.may_be_stopped(&self.database)
                && !stopping.contains(&victim.id)
                && contender.has_grounds(is_within, victim, &jobs, &self.database)
        });
        let mut ending: Vec<_> = stopping.iter().copied().chain(candidates.map(|victim| victim.id)).collect();
        let fits = |round: &Self| round.fits_at(job, queued, at, |it| round.own_seats(it, shape, Count::Everything));
        let awaits_quota =
            self.lacks_quota(job, spec) && !self.without(&stopping, |round| round.lacks_quota(job, spec));
        let reserved = self.reserved.clone();
        if !self.without(&ending, fits) && is_within && self.is_lent(&shape.queue, &jobs) {
            self.reserved.retain(|(_, holder, _)| self.claimants[holder].spec.shape.queue == shape.queue);
        }
        if awaits_quota || !self.without(&ending, fits) {
            self.reserved = reserved;
            self.sharing.failed.push(question(home));
            return None;
        }
        for position in (0..ending.len()).rev() {
            let spared = ending.remove(position);
            if !self.without(&ending, fits) {
                ending.insert(position, spared);
            }
        }

        let mut workers = self.database.workers.clone();
        workers.sort_by_key(|worker| {
            let is_left = self.database.charged_to(worker).any(|held| ending.contains(&held.job));
            (Some(worker.id) != home, !is_left, worker.name.clone())
        });
        let workers: Vec<_> = self.without(&ending, |round| {
            let seats = |it: &WorkerSpec| round.own_seats(it, shape, Count::Everything);
            let first = workers.iter().find(|it| seats(it) > 0 && round.has_rack(shape, Some(it), seats)).unwrap();
            let rack = workers.iter().filter(|it| share_a_rack(first, it, shape));
            rack.flat_map(|it| vec![it.id; seats(it)]).take(size(shape)).collect()
        });
        let devices = self.without(&ending, |round| round.pick_units(shape, &workers));
        self.reserved = reserved;
        Some(Found { ending, workers, devices })
    }

    fn stop(&mut self, victim: JobId, job: JobId) {
        self.sharing.victims.push(victim);
        for held in self.database.holdings.iter_mut().filter(|held| held.job == victim) {
            held.stopping = true;
            self.decisions.stops.push(Stop {
                worker: held.worker,
                assignment: held.assignment,
                preempted_by: Some(job),
            });
        }
    }

    pub(super) fn resume_holds(&mut self) {
        self.memory.held_rooms.retain(|job, _| self.database.queued.contains_key(job));
        let hold = |(&job, room): (&JobId, &HeldRoom)| Hold {
            job,
            queued: self.database.queued[&job].clone(),
            workers: room.workers.clone(),
            devices: room.devices.clone(),
        };
        let mut holds: Vec<_> = self.memory.held_rooms.iter().map(hold).collect();
        holds.sort_by_key(|hold| Reverse(hold.queued.spec.priority));
        let stopping = self.stopping();
        holds.retain(|hold| {
            let has_ended_all = self.memory.held_rooms[&hold.job].victims.iter().all(|job| !stopping.contains(job));
            let starts =
                has_ended_all && !self.database.locked.contains(&hold.job) && self.is_allowed(hold) && self.suits(hold);
            if starts {
                let workers: Vec<_> = hold.workers.iter().map(|&id| self.database.worker(id).clone()).collect();
                self.start_holder(hold.job, &hold.queued, &workers, hold.devices.clone());
            }
            !starts
        });
        for mut hold in holds {
            if !hold.devices.is_empty() && !self.without(&stopping, |round| round.has_its_room(&hold)) {
                hold.devices =
                    self.without(&stopping, |round| round.pick_units(&hold.queued.spec.shape, &hold.workers));
            }
            if self.is_allowed(&hold) && self.without(&stopping, |round| round.suits(&hold)) {
                self.sharing.holds.push(hold);
            } else {
                self.memory.held_rooms.remove(&hold.job);
            }
        }
        for hold in self.sharing.holds.clone() {
            self.sharing.holds.retain(|other| other.job != hold.job);
            let (job, queued) = (hold.job, &self.in_allowed_way(hold.job, &hold.queued));
            let has_room = self.fits(job, queued, |it| self.own_seats(it, &queued.spec.shape, Count::Everything));
            match (has_room && !self.database.locked.contains(&job)).then(|| self.decide(job, queued)).flatten() {
                Some(workers) => self.start_holder(job, queued, &workers, Vec::new()),
                None => {
                    self.database.queued.remove(&job);
                    self.sharing.holds.push(hold.clone());
                }
            }
        }
    }

    /// Whether a job lacks nothing on its workers but perhaps room and quota.
    fn is_allowed(&self, Hold { queued, workers, .. }: &Hold) -> bool {
        let first = self.database.worker(workers[0]);
        !self.is_barred(&queued.spec)
            && self.starting_places(queued).iter().any(|home| home.as_ref().is_none_or(|home| home.id == first.id))
            && workers.iter().all(|&id| share_a_rack(first, self.database.worker(id), &queued.spec.shape))
    }

    fn suits(&self, hold: &Hold) -> bool {
        self.has_its_room(hold) && !self.lacks_quota(hold.job, &hold.counted(&self.database))
    }

    fn has_its_room(&self, Hold { queued, workers, devices, .. }: &Hold) -> bool {
        let has_room = |on: &[WorkerId]| {
            self.own_seats(self.database.worker(on[0]), &queued.spec.shape, Count::Everything) >= on.len()
        };
        workers.chunk_by(|left, right| left == right).all(has_room)
            && self.has_units(&queued.spec.shape, workers, devices)
    }

    fn start_holder(&mut self, job: JobId, queued: &Queued, workers: &[WorkerSpec], units: Vec<Devices>) {
        self.commit(job, queued, workers, units);
        self.memory.held_rooms.remove(&job);
    }

    /// The jobs that stopped nobody wait again.
    pub(super) fn end_passing_holds(&mut self) {
        for hold in self.sharing.holds.iter().filter(|hold| !self.memory.held_rooms.contains_key(&hold.job)) {
            self.database.queued.insert(hold.job, hold.queued.clone());
        }
    }
}
