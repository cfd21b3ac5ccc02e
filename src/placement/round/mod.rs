//! One pass over the backlog.
//!
//! A round makes its decisions on the pool's state itself, so that each sees those before it. The steps that it
//! records let the state keep them or take them back, once the database has answered.

mod place;
mod proposal;
mod wait;

use std::collections::BTreeSet;

pub use proposal::Step;

use super::{
    MAX_PLACEMENTS, Micros, Plan, PoolState,
    backlog::{ClassKey, Gate, ShapeKey},
    fleet::WorkerKey,
    rules::{Home, Limit, Reservations},
};

pub struct Round<'a> {
    pub pool: &'a mut PoolState,
    now: Micros,
    rng: fastrand::Rng,
    plan: Plan,
    steps: Vec<Step>,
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
        let mut round = Self {
            pool,
            now,
            rng: fastrand::Rng::with_seed(seed),
            plan: Plan::default(),
            steps: Vec::new(),
            reservations: Reservations::default(),
            exhausted: BTreeSet::new(),
            seats: Vec::new(),
        };
        let PoolState { fleet, daemons, ledger, .. } = round.pool;
        fleet.rank_names();
        daemons.plan(now, ledger, fleet, &mut round.plan);
        round.open_gates();
        round.take_in_order();
        round
    }

    /// Wakes what may have become placeable since the last round.
    fn open_gates(&mut self) {
        let PoolState { fleet, shapes, backlog, .. } = self.pool;
        let news = fleet.take_news();
        for shape in shapes.wake(&news, fleet) {
            backlog.order.open(&Gate::Shape(shape));
        }
        backlog.order.open(&Gate::Round);
        backlog.order.open_until(self.now);
        if backlog.order.has_parked() {
            for worker in &news.gained {
                backlog.order.open(&Gate::Home(fleet[worker].name.clone()));
            }
        }
    }

    fn take_in_order(&mut self) {
        let mut preceding = self.pool.precedence.classes(&self.pool.backlog);
        while let Some(first) = self.pool.backlog.order.first() {
            let backlog = &self.pool.backlog;
            let class = preceding.pop_if(|class| backlog[*class].priority >= backlog[first].priority).unwrap_or(first);
            if self.visit(class) == Next::Stop {
                return;
            }
        }
    }

    /// Places a class's first job, or parks whatever waits for the same thing as it does.
    fn visit(&mut self, key: ClassKey) -> Next {
        if let Some(gates) = self.queue_gates(key) {
            self.park(key, |path| path.queue, gates);
            return Next::Continue;
        }
        let has_room = self.has_room(key);
        if !has_room && self.park_if_exhausted(key) {
            return Next::Continue;
        }
        let PoolState { backlog, shapes, fleet, homes, limits, .. } = &*self.pool;
        let (class, state) = (&backlog[key], &shapes[backlog[key].shape]);
        if let Some(Limit::Key { key: name, .. }) = limits.key_limit(&class.footprint, class.concurrency_limit) {
            self.park(key, |path| path.class, vec![Gate::Key(name)]);
            return Next::Continue;
        }
        // No later job may go ahead of one that is not read yet.
        let Some(item) = class.head() else { return Next::Stop };
        let sticky = class.stickiness.as_ref();
        let home = sticky.map_or(Home::Anywhere, |sticky| homes.judge(sticky, &state.shape, &state.need, fleet));
        let waits_for_home = sticky.is_some_and(|sticky| sticky.waits(home, item.ready_at, self.now));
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

    /// What a class's whole queue waits for, if anything. A pause ends with new settings, which open every gate.
    fn queue_gates(&mut self, key: ClassKey) -> Option<Vec<Gate>> {
        let PoolState { backlog, shapes, limits, .. } = self.pool;
        let (queue, settings) = (&backlog[key].footprint.queue, &shapes[backlog[key].shape].queue);
        if settings.paused {
            return Some(Vec::new());
        }
        match limits.queue_limit(queue, settings).or_else(|| limits.rate_limit(queue, settings, self.now))? {
            Limit::Rate { until, .. } => Some(vec![Gate::Queue(queue.clone()), Gate::Time(until)]),
            _ => Some(vec![Gate::Queue(queue.clone())]),
        }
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

    /// Ends the round. Its steps stay in the state as its proposal.
    pub fn finish(mut self) -> Plan {
        let PoolState { settings, fleet, backlog, shapes, limits, homes, cursors, precedence, daemons, .. } = self.pool;
        self.reservations.lift(shapes, fleet);
        if daemons.give_back(fleet) {
            backlog.order.open(&Gate::Fleet);
        }
        backlog.turns.tidy(&mut backlog.order);
        cursors.tidy(settings);
        precedence.tidy(backlog);
        self.plan.notes = backlog.turns.notes().chain(cursors.notes()).chain(precedence.notes()).collect();
        self.plan.bindings = homes.bindings();
        self.plan.grants = limits.grants();
        self.plan.revisit_at = backlog.order.earliest_time().into_iter().chain(daemons.earliest_time()).min();
        self.pool.proposal = Some(self.steps);
        self.plan
    }
}
