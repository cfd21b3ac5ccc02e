//! One pass over the backlog.
//!
//! A round makes its decisions on the pool's state itself, so that each sees those before it. The state keeps
//! them or takes them back, once the database has answered.

mod place;
mod wait;

use std::collections::BTreeSet;

use super::{
    FamilyId, MAX_PLACEMENTS, Micros, Plan, PoolState,
    backlog::{ClassKey, ShapeKey, WakeEvent},
    fleet::WorkerKey,
    rules::{Headroom, Home, Limit, Reservations},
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
    /// The worker of each member of the job being placed.
    seats: Vec<WorkerKey>,
}

/// Whether the round goes on after a class was visited.
#[derive(PartialEq, Eq)]
enum Next {
    Continue,
    Stop,
}

impl<'a> Round<'a> {
    /// Plans the daemons, then the queued jobs.
    pub fn run(pool: &'a mut PoolState, now: Micros, seed: u64) -> Self {
        pool.withdraw();
        let mut round = Self {
            pool,
            now,
            rng: fastrand::Rng::with_seed(seed),
            plan: Plan::default(),
            proposal: Proposal::new(),
            reservations: Reservations::default(),
            exhausted: BTreeSet::new(),
            seats: Vec::new(),
        };
        let PoolState { fleet, daemons, running, .. } = round.pool;
        fleet.rank_names();
        daemons.plan(now, running, fleet, &mut round.plan);
        round.wake_parked();
        round.take_in_order();
        round
    }

    /// Wakes what may have become placeable since the last round.
    fn wake_parked(&mut self) {
        let PoolState { fleet, shapes, backlog, .. } = self.pool;
        let news = fleet.take_news();
        for shape in shapes.wake(&news, fleet) {
            backlog.order.wake_on(&WakeEvent::ShapeGainsRoom(shape));
        }
        backlog.order.wake_on(&WakeEvent::RoundBegins);
        backlog.order.wake_until(self.now);
        if backlog.order.has_parked() {
            for worker in &news.gained {
                backlog.order.wake_on(&WakeEvent::HomeChanges(fleet[worker].name.clone()));
            }
        }
    }

    fn take_in_order(&mut self) {
        let mut preceding = self.pool.precedence.classes(&self.pool.backlog);
        // What is left stays awake in a full pool, and so need not be woken for the next free slot.
        while let Some(first) = self.pool.backlog.order.first().filter(|_| self.pool.fleet.has_free_slot()) {
            let backlog = &self.pool.backlog;
            let class = preceding
                .pop_if(|class| backlog[*class].terms.priority >= backlog[first].terms.priority)
                .unwrap_or(first);
            if self.visit(class) == Next::Stop {
                return;
            }
        }
    }

    /// Places a class's first job, or parks whatever waits for the same thing as it does.
    fn visit(&mut self, key: ClassKey) -> Next {
        let headroom = self.headroom(key);
        if let Some(limit) = headroom.reached().find(|limit| !matches!(limit, Limit::Key { .. })) {
            self.wait_for_limit(key, limit);
            return Next::Continue;
        }
        let has_room = self.has_room(key);
        if self.pool.backlog[key].is_stand_in {
            return self.visit_stand_in(key, has_room);
        }
        if !has_room && self.park_if_exhausted(key) {
            return Next::Continue;
        }
        // A key's limit parks one class, so it comes after all that parks many at once.
        if let Some(limit) = headroom.reached().next() {
            self.wait_for_limit(key, limit);
            return Next::Continue;
        }
        let PoolState { backlog, shapes, fleet, homes, .. } = &*self.pool;
        let (class, state) = (&backlog[key], &shapes[backlog[key].shape]);
        // No later job may go ahead of one that is not read yet.
        let Some(item) = class.head() else { return Next::Stop };
        let sticky = class.stickiness.as_ref();
        let home = sticky.map_or(Home::Anywhere, |sticky| homes.home(sticky, state, fleet));
        let waits_for_home = sticky.is_some_and(|sticky| home.is_awaited(sticky, item.ready_at, self.now));
        if waits_for_home || (!has_room && matches!(home, Home::Eligible(_))) {
            self.wait_at_home(key, item, home);
        } else if !has_room {
            self.wait_for_room(key, item);
        } else if self.plan.placements.len() + state.shape.members() as usize > MAX_PLACEMENTS {
            return Next::Stop;
        } else {
            self.place(key, item, home);
        }
        Next::Continue
    }

    /// Stops until more of the family is read, unless none of its unread jobs could have room.
    fn visit_stand_in(&mut self, key: ClassKey, has_room: bool) -> Next {
        let backlog = &mut self.pool.backlog;
        if has_room {
            backlog.families.reach(FamilyId::of(backlog[key].id));
            return Next::Stop;
        }
        self.wait_as_stand_in(key);
        Next::Continue
    }

    fn headroom(&mut self, key: ClassKey) -> Headroom {
        let PoolState { backlog, shapes, limits, running, .. } = self.pool;
        let class = &backlog[key];
        limits.headroom(&class.terms, class.concurrency_limit, &shapes[class.shape].queue, running.counts(), self.now)
    }

    /// Whether a job of the class has room beside the reservations of the jobs ahead of it.
    fn has_room(&mut self, key: ClassKey) -> bool {
        let PoolState { backlog, shapes, fleet, .. } = self.pool;
        let shape = backlog[key].shape;
        if self.reservations.has_pending() && shapes.with_room(shape, fleet).is_some() {
            self.reservations.withhold(shapes, fleet);
        }
        shapes.with_room(shape, fleet).is_some()
    }

    /// Ends the round. Its decisions stay in the state as its proposal.
    pub fn finish(mut self) -> Plan {
        let PoolState { settings, fleet, backlog, shapes, limits, homes, cursors, precedence, daemons, .. } = self.pool;
        self.reservations.lift(shapes, fleet);
        backlog.turns.tidy(&mut backlog.order);
        cursors.tidy(settings);
        precedence.tidy(backlog);
        self.plan.notes = backlog.turns.notes().chain(cursors.notes()).chain(precedence.notes()).collect();
        self.plan.bindings = homes.bindings();
        self.plan.grants = limits.grants();
        self.plan.revisit_at = backlog.order.earliest_time().into_iter().chain(daemons.earliest_time()).min();
        self.pool.proposal = Some(self.proposal);
        self.plan
    }
}
