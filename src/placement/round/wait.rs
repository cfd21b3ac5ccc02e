//! Passing over a job: what is parked with it, until when, and whether it asks for a reservation.

use super::Round;
use crate::placement::{
    FamilyId, Micros, PoolState, QueueItem,
    backlog::{ClassKey, NodeKey, Path, WakeEvent},
    rules::{Claim, Home, Limit, Quota, Reservations},
};

impl Round<'_> {
    /// Parks a class, or a node above it.
    pub(super) fn park(&mut self, key: ClassKey, node: fn(Path) -> NodeKey, mut events: Vec<WakeEvent>) {
        events.append(&mut self.also_awaited);
        let backlog = &mut self.pool.backlog;
        backlog.set_claimant(key, events.contains(&WakeEvent::RoundBegins));
        backlog.order.park(node(backlog[key].path), events);
    }

    /// Parks a class, or its whole queue, until a limit may have headroom again.
    pub(super) fn wait_for_limit(&mut self, key: ClassKey, limit: Limit) {
        let terms = &self.pool.backlog[key].terms;
        let in_queue = WakeEvent::QueueHasHeadroom(terms.queue.clone());
        match limit {
            // New settings wake everything.
            Limit::Paused => self.park(key, |path| path.queue, Vec::new()),
            Limit::Queue { .. } => self.park(key, |path| path.queue, vec![in_queue]),
            Limit::Rate { until, .. } => self.park(key, |path| path.queue, vec![in_queue, WakeEvent::Time(until)]),
            Limit::Key { .. } => {
                let events = Vec::from_iter(terms.concurrency_key.clone().map(WakeEvent::KeyHasHeadroom));
                // No victim could help.
                self.also_awaited.clear();
                self.park(key, |path| path.class, events);
            }
            Limit::Quota(quota) => self.wait_for_quota(key, quota, |path| path.shape_group),
        }
    }

    /// A job that waits for a quota asks for no reservation, and so delays no other.
    pub(super) fn wait_for_quota(&mut self, key: ClassKey, quota: Quota, node: fn(Path) -> NodeKey) {
        let terms = &self.pool.backlog[key].terms;
        let event = match quota {
            Quota::Queue | Quota::Guarantee => WakeEvent::QueueHasHeadroom(terms.queue.clone()),
            Quota::Tenant => WakeEvent::TenantHasHeadroom(terms.queue.clone(), terms.tenant.clone()),
        };
        // Of jobs that could preempt, another tenant's may fare better.
        let holds_back_all = quota == Quota::Queue && !self.could_preempt(key);
        self.park(key, node, vec![event]);
        if holds_back_all {
            self.exhaust(key);
        }
    }

    /// Parks the shape group of a class without room if no job of its shape could reserve, and says whether it did.
    pub(super) fn park_if_exhausted(&mut self, key: ClassKey) -> bool {
        let shape = self.pool.backlog[key].shape;
        let state = &self.pool.shapes[shape];
        let first_claims_at = self.claims_at(state.oldest);
        let also = if state.never_fits() || !Reservations::could_help(state, &self.pool.fleet) {
            None
        } else if self.now < first_claims_at {
            Some(WakeEvent::Time(first_claims_at))
        } else if !self.reservations.is_open_to(shape, None) {
            Some(WakeEvent::ClaimEnds)
        } else {
            return false;
        };
        self.park(key, |path| path.shape_group, also.into_iter().chain([WakeEvent::ShapeGainsRoom(shape)]).collect());
        self.exhaust(key);
        true
    }

    /// Passes over a whole queue once all its shapes are exhausted, instead of parking each tenant's groups in turn.
    fn exhaust(&mut self, key: ClassKey) {
        let backlog = &mut self.pool.backlog;
        let queue = backlog[key].path.queue;
        self.exhausted.insert(backlog[key].shape);
        let shapes = || backlog.order.awake_shapes(queue);
        if shapes().next().is_some() && shapes().all(|shape| self.exhausted.contains(&shape)) {
            backlog.order.park(queue, vec![WakeEvent::RoundBegins, WakeEvent::BorrowingBegins]);
        }
    }

    /// Parks the shape group of a class whose first job may go to any worker, and lacks room.
    pub(super) fn wait_for_room(&mut self, key: ClassKey, item: QueueItem) {
        let shape = self.pool.backlog[key].shape;
        let mut events = vec![WakeEvent::ShapeGainsRoom(shape)];
        if Reservations::could_help(&self.pool.shapes[shape], &self.pool.fleet) {
            events.push(self.claim(Claim { class: key, shape, home: None }, item));
        }
        self.park(key, |path| path.shape_group, events);
    }

    /// Parks a stand-in without room, and says whether it did. It closes extra slots as its jobs would.
    ///
    /// It is not parked if one of its jobs could have a reservation, and no known job of the family asks for one.
    pub(super) fn park_stand_in(&mut self, key: ClassKey) -> bool {
        let PoolState { backlog, shapes, fleet, .. } = &*self.pool;
        let (family, shape) = (FamilyId::of(backlog[key].id), backlog[key].shape);
        let mut events = vec![WakeEvent::ShapeGainsRoom(shape)];
        if !shapes[shape].never_fits() && Reservations::could_help(&shapes[shape], fleet) {
            let claim = Claim { class: key, shape, home: None };
            let ready_at = backlog.families.rest(family).map_or(Micros::MAX, |rest| rest.ready_at);
            events.push(match self.hindrance(claim, self.reserves_at(ready_at)) {
                Some(event) => event,
                None if self.reserving.contains(&family) => WakeEvent::ClaimEnds,
                None => return false,
            });
            if fleet.has_extra_slots() {
                events.push(self.claim(claim, QueueItem { job: 0.into(), ready_at: Micros::MAX }));
            }
        }
        self.park(key, |path| path.class, events);
        true
    }

    /// Parks a class whose first job waits for its home or, if it is a gang, for room beside its home.
    pub(super) fn wait_at_home(&mut self, key: ClassKey, item: QueueItem, home: Home) {
        let PoolState { backlog, shapes, homes, .. } = &*self.pool;
        let (shape, sticky) = (backlog[key].shape, backlog[key].stickiness.as_ref().expect("it has a home"));
        let (is_hard, gives_up_at) = (sticky.hard, sticky.gives_up_at(item.ready_at));
        let mut events = Vec::from_iter(homes.names(sticky).iter().cloned().map(WakeEvent::HomeChanges));
        if shapes[shape].shape.gang_within.is_some() {
            // How a home stands depends on its whole rack.
            events.extend([WakeEvent::FleetChanges, WakeEvent::FleetGainsRoom]);
        }
        events.extend(gives_up_at.filter(|&time| time > self.now).map(WakeEvent::Time));
        events.extend(matches!(home, Home::Eligible(_)).then_some(WakeEvent::ShapeGainsRoom(shape)));
        if let Some(worker) = home.worker()
            && Reservations::could_help(&shapes[shape], &self.pool.fleet)
        {
            events.push(self.claim(Claim { class: key, shape, home: Some(worker) }, item));
        }
        self.park(key, if is_hard { |path| path.shape_group } else { |path| path.class }, events);
    }

    /// Asks for a reservation if the job may, and returns when to ask next: in every round, once it has been heard.
    fn claim(&mut self, claim: Claim, item: QueueItem) -> WakeEvent {
        if let Some(event) = self.hindrance(claim, self.claims_at(item.ready_at)) {
            return event;
        }
        let has_waited_long = self.now >= self.reserves_at(item.ready_at);
        self.reserving.extend(has_waited_long.then(|| FamilyId::of(self.pool.backlog[claim.class].id)));
        self.reservations.claim(claim, has_waited_long);
        self.pool.backlog.set_claimed_at(claim.class, claim.home);
        self.claimants.push((item.job, claim.home, has_waited_long));
        WakeEvent::RoundBegins
    }

    /// What must happen before a claim is heard, if anything. It may be made from the time `from` on.
    fn hindrance(&self, claim: Claim, from: Micros) -> Option<WakeEvent> {
        if self.now < from {
            Some(WakeEvent::Time(from))
        } else if !self.reservations.is_open_to(claim.shape, claim.home) {
            Some(WakeEvent::ClaimEnds)
        } else if !Reservations::is_attainable(claim, &self.pool.shapes[claim.shape], &self.pool.fleet) {
            Some(WakeEvent::FleetChanges)
        } else {
            None
        }
    }

    /// A job closes extra slots from the start, but has room withheld only once it has waited long.
    fn claims_at(&self, ready_at: Micros) -> Micros {
        if self.pool.fleet.has_extra_slots() { Micros::MIN } else { self.reserves_at(ready_at) }
    }

    fn reserves_at(&self, ready_at: Micros) -> Micros {
        ready_at.saturating_add(self.pool.settings.reserve_after)
    }
}
