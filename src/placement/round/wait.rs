//! Passing over a job: what is parked with it, until when, and whether it asks for a reservation.

use super::Round;
use crate::placement::{
    Micros, PoolState, QueueItem,
    backlog::{ClassKey, Gate, NodeKey, Path},
    rules::{Claim, Home, Reservations},
};

impl Round<'_> {
    /// Parks a class, or a node above it.
    pub(super) fn park(&mut self, key: ClassKey, node: fn(Path) -> NodeKey, gates: Vec<Gate>) {
        let backlog = &mut self.pool.backlog;
        backlog.set_claimant(key, gates.contains(&Gate::Round));
        backlog.order.park(node(backlog[key].path), gates);
    }

    /// Parks the lane of a class without room if no job of its shape could reserve, and says whether it did.
    pub(super) fn park_if_exhausted(&mut self, key: ClassKey) -> bool {
        let shape = self.pool.backlog[key].shape;
        let state = &self.pool.shapes[shape];
        let first_reserves_at = self.reserves_at(state.oldest);
        let also = if state.is_hopeless() || !Reservations::could_help(state) {
            None
        } else if self.now < first_reserves_at {
            Some(Gate::Time(first_reserves_at))
        } else if !self.reservations.is_open_to(shape, None) {
            Some(Gate::Claims)
        } else {
            return false;
        };
        self.park(key, |path| path.lane, also.into_iter().chain([Gate::Shape(shape)]).collect());
        self.exhaust(key);
        true
    }

    /// Passes over a whole queue once all its shapes are exhausted, instead of parking each tenant's lanes in turn.
    fn exhaust(&mut self, key: ClassKey) {
        let backlog = &mut self.pool.backlog;
        let queue = backlog[key].path.queue;
        self.exhausted.insert(backlog[key].shape);
        let shapes = || backlog.order.awake_shapes(queue);
        if shapes().next().is_some() && shapes().all(|shape| self.exhausted.contains(&shape)) {
            backlog.order.park(queue, vec![Gate::Round]);
        }
    }

    /// Parks the lane of a class whose first job may go to any worker, and lacks room.
    pub(super) fn wait_for_room(&mut self, key: ClassKey, item: QueueItem) {
        let shape = self.pool.backlog[key].shape;
        let gate = self.claim(Claim { class: key, shape, home: None }, item);
        self.park(key, |path| path.lane, vec![gate, Gate::Shape(shape)]);
    }

    /// Parks a class whose first job waits for its home or, if it is a gang, for room beside its home.
    pub(super) fn wait_at_home(&mut self, key: ClassKey, item: QueueItem, home: Home) {
        let PoolState { backlog, shapes, homes, .. } = &*self.pool;
        let (shape, sticky) = (backlog[key].shape, backlog[key].stickiness.as_ref().expect("it has a home"));
        let (is_hard, gives_up_at) = (sticky.hard, sticky.gives_up_at(item.ready_at));
        let mut gates = Vec::from_iter(homes.name(sticky).cloned().map(Gate::Home));
        gates.extend(gives_up_at.filter(|&time| time > self.now).map(Gate::Time));
        gates.extend(matches!(home, Home::Eligible(_)).then_some(Gate::Shape(shape)));
        if let Home::Full(worker) | Home::Eligible(worker) = home
            && Reservations::could_help(&shapes[shape])
        {
            gates.push(self.claim(Claim { class: key, shape, home: Some(worker) }, item));
        }
        self.park(key, if is_hard { |path| path.lane } else { |path| path.class }, gates);
    }

    /// Asks for a reservation if the job may, and returns when to ask next: in every round, once it has been heard.
    fn claim(&mut self, claim: Claim, item: QueueItem) -> Gate {
        let reserves_at = self.reserves_at(item.ready_at);
        if self.now < reserves_at {
            Gate::Time(reserves_at)
        } else if !self.reservations.is_open_to(claim.shape, claim.home) {
            Gate::Claims
        } else if !Reservations::is_attainable(claim, &self.pool.shapes[claim.shape], &self.pool.fleet) {
            Gate::Fleet
        } else {
            self.reservations.claim(claim);
            Gate::Round
        }
    }

    fn reserves_at(&self, ready_at: Micros) -> Micros {
        ready_at.saturating_add(self.pool.settings.reserve_after)
    }
}
