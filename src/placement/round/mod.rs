//! One pass over the backlog.
//!
//! A round makes its decisions on the pool's state itself, so that each sees those before it. The state keeps
//! them or takes them back, once the database has answered.
//!
//! This file takes the classes in order. The others add the steps to [`Round`]:
//!
//! | Module | Step |
//! |---|---|
//! | `held` | first, the jobs for which earlier rounds have held room |
//! | `guarantees` | which jobs are within a guarantee, and so go ahead of the others |
//! | `visit` | whether a class's first job is placed, preempts or waits |
//! | `place`, `preempt`, `wait` | those three outcomes |
//! | `homes`, `ways` | where a sticky job may go; which units a share by memory may have |

mod guarantees;
mod held;
mod homes;
mod place;
mod preempt;
mod visit;
mod wait;
mod ways;

use std::{collections::BTreeSet, mem};

pub use self::held::Hold;
use self::ways::Ways;
use super::{
    Devices, FamilyId, Map, Micros, Name, Plan, PoolState,
    backlog::{ClassKey, ShapeKey, WakeEvent},
    fleet::WorkerKey,
    rules::{Claimant, DaemonPass, Reservations},
    running::Charge,
    state::Proposal,
};

impl PoolState {
    /// Proposes what to start and stop. The same state, time and seed give the same decisions.
    pub fn plan(&mut self, now: Micros, seed: u64) -> Plan {
        Round::run(self, now, seed).finish()
    }
}

pub struct Round<'a> {
    pub pool: &'a mut PoolState,
    now: Micros,
    rng: fastrand::Rng,
    plan: Plan,
    proposal: Proposal,
    reservations: Reservations,
    /// The shapes of which no further job can be placed or reserve in this round.
    exhausted: BTreeSet<ShapeKey>,
    /// The families of which a job has asked for a reservation.
    reserving: BTreeSet<FamilyId>,
    /// The worker of each member of the job being placed.
    seats: Vec<WorkerKey>,
    /// The units of each of those members, if they were chosen with the seats.
    seated_devices: Vec<Devices>,
    ways: Ways,
    /// The jobs for which room is held. They are out of the backlog until the round ends.
    pub holds: Vec<Hold>,
    /// How many of those got their room in this round.
    new_holds: usize,
    /// The lowest priority of any job that could be preempted as the round began.
    lowest_victim: Option<i32>,
    /// What this round's victims hold, by queue.
    preempted: Map<Name, Charge>,
    /// A sticky key has a new home. Jobs within a guarantee may have waited for the old one, so they are taken again.
    has_moved_key: bool,
    claimants: Vec<Claimant>,
    /// What could let the class being visited preempt. If it is parked, it waits for these too.
    also_awaited: Vec<WakeEvent>,
}

/// Whether the round goes on after a class was visited.
#[derive(PartialEq, Eq)]
enum Next {
    Continue,
    Stop,
}

impl<'a> Round<'a> {
    /// Plans the daemons, then the jobs that have held room, then the other queued jobs.
    pub fn run(pool: &'a mut PoolState, now: Micros, seed: u64) -> Self {
        let (mut round, must_repeat) = Self::run_once(pool, now, seed);
        if !must_repeat {
            return round;
        }
        round.end();
        round.pool.searches.outdate();
        Self::run_once(round.pool, now, seed).0
    }

    /// Also says whether to run again: a job was left parked for lack of victims, and the round itself has changed which
    /// there are.
    fn run_once(pool: &'a mut PoolState, now: Micros, seed: u64) -> (Self, bool) {
        pool.withdraw();
        let mut round = Self {
            pool,
            now,
            rng: fastrand::Rng::with_seed(seed),
            plan: Plan::default(),
            proposal: Proposal::new(),
            reservations: Reservations::default(),
            exhausted: BTreeSet::new(),
            reserving: BTreeSet::new(),
            seats: Vec::new(),
            seated_devices: Vec::new(),
            ways: Ways::default(),
            holds: Vec::new(),
            new_holds: 0,
            lowest_victim: None,
            preempted: Map::default(),
            has_moved_key: false,
            claimants: Vec::new(),
            also_awaited: Vec::new(),
        };
        let PoolState { fleet, daemons, running, backlog, shapes, packer, settings, cursors, .. } = round.pool;
        fleet.rank_names();
        packer.learn(running, backlog, shapes, fleet);
        let (rng, plan) = (&mut round.rng, &mut round.plan);
        daemons.plan(&mut DaemonPass { now, settings, running, fleet, cursors, packer, rng, plan });
        let next = round.resume_holds();
        round.wake_parked();
        let has_parked_contenders = round.wake_contenders();
        if next == Next::Continue {
            round.take_all();
        }
        let has_changed = round.pool.searches.end_round(round.pool.running.version(), mem::take(&mut round.claimants));
        (round, has_parked_contenders && has_changed)
    }

    /// Wakes what may have become placeable since the last round.
    fn wake_parked(&mut self) {
        let PoolState { fleet, shapes, backlog, .. } = self.pool;
        let news = fleet.take_news();
        for shape in shapes.wake(&news, fleet) {
            backlog.order.wake_on(&WakeEvent::ShapeGainsRoom(shape));
        }
        backlog.order.wake_on(&WakeEvent::RoundBegins);
        if backlog.usage.is_some() || fleet.has_extra_slots() {
            // A job that waited behind another's claim may have overtaken that job: usage has changed, or the claim only
            // closed extra slots, which gives no precedence.
            backlog.order.wake_on(&WakeEvent::ClaimEnds);
        }
        backlog.order.wake_until(self.now);
        if backlog.order.has_parked() && !news.gained.is_empty() {
            backlog.order.wake_on(&WakeEvent::FleetGainsRoom);
            for worker in &news.gained {
                backlog.order.wake_on(&WakeEvent::HomeChanges(fleet[worker].name.clone()));
            }
        }
    }

    /// Takes the jobs that are within a guarantee, and then the others.
    fn take_all(&mut self) {
        let mut preceding = self.pool.precedence.classes(&self.pool.backlog);
        if !self.has_guarantees() {
            self.take_in_order(&mut preceding, false);
            return;
        }
        loop {
            let next = self.take_in_order(&mut preceding, true);
            self.pool.backlog.order.wake_on(&WakeEvent::BorrowingBegins);
            self.has_moved_key = false;
            if next == Next::Stop || self.take_in_order(&mut preceding, false) == Next::Stop || !self.has_moved_key {
                return;
            }
        }
    }

    /// `preceding` are the classes with precedence. With `only_within`, jobs beyond their guarantee are passed over.
    fn take_in_order(&mut self, preceding: &mut Vec<ClassKey>, only_within: bool) -> Next {
        while let Some(first) = self.first_class() {
            let priority = self.pool.backlog[first].terms.priority;
            let may_preempt = self.lowest_victim.is_some_and(|lowest| only_within || lowest < priority);
            // What is left stays awake in a full pool, and so need not be woken for the next free slot.
            if !self.pool.fleet.has_free_slot() && !may_preempt {
                break;
            }
            if only_within && !self.is_within_guarantee(first) {
                self.wait_for_borrowing(first);
                continue;
            }
            let class = self.take_preceding(preceding, priority, only_within).unwrap_or(first);
            self.also_awaited.clear();
            if self.in_allowed_way(class, |round| round.visit(class)) == Next::Stop {
                return Next::Stop;
            }
            if self.has_moved_key && !only_within && self.has_guarantees() {
                break;
            }
        }
        Next::Continue
    }

    /// The next class with precedence, if it has at least this priority.
    fn take_preceding(&self, preceding: &mut Vec<ClassKey>, priority: i32, only_within: bool) -> Option<ClassKey> {
        let ahead = preceding.iter().enumerate().rev();
        let mut ahead = ahead.take_while(|(_, class)| self.pool.backlog[**class].terms.priority >= priority);
        let (position, _) = ahead.find(|(_, class)| !only_within || self.is_within_guarantee(**class))?;
        Some(preceding.remove(position))
    }

    fn first_class(&mut self) -> Option<ClassKey> {
        let PoolState { backlog, running, fleet, .. } = self.pool;
        if let Some(usage) = &mut backlog.usage {
            usage.update(running, fleet, &mut backlog.order);
        }
        backlog.order.first()
    }

    /// Ends the round. Its decisions stay in the state as its proposal.
    pub fn finish(mut self) -> Plan {
        self.end();
        self.plan
    }

    fn end(&mut self) {
        mem::take(&mut self.reservations).lift(&self.pool.shapes, &mut self.pool.fleet);
        self.ways.release(&mut self.pool.shapes);
        self.lift_holds(false);
        let PoolState { settings, backlog, cursors, precedence, .. } = self.pool;
        backlog.turns.tidy(&mut backlog.order);
        cursors.tidy(settings);
        precedence.tidy(backlog);
        self.lift_holds(true);

        self.plan.notes = self.pool.changed_notes();
        let PoolState { backlog, limits, homes, daemons, .. } = self.pool;
        for queue in self.preempted.keys() {
            backlog.order.wake_on(&WakeEvent::QueueHasHeadroom(queue.clone()));
        }
        if homes.have_changed() {
            // A claim stands for the whole round, even if its job got another home and no longer counts as asking.
            backlog.order.wake_on(&WakeEvent::ClaimEnds);
        }
        self.plan.bindings = homes.bindings();
        self.plan.grants = limits.grants();
        self.plan.revisit_at = backlog.order.earliest_time().into_iter().chain(daemons.earliest_time()).min();
        self.pool.proposal = Some(mem::take(&mut self.proposal));
    }
}
