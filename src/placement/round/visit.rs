//! What becomes of a class's first job when its turn comes.

use super::{Next, Round};
use crate::placement::{
    FamilyId, MAX_PLACEMENTS, PoolState,
    backlog::ClassKey,
    rules::{Headroom, Home, Limit},
};

impl Round<'_> {
    /// Places a class's first job, or parks whatever waits for the same thing as it does.
    pub(super) fn visit(&mut self, key: ClassKey) -> Next {
        let headroom = self.headroom(key);
        if let Some(limit) = headroom.reached().find(|limit| !matches!(limit, Limit::Key { .. } | Limit::Quota(_))) {
            self.wait_for_limit(key, limit);
            return Next::Continue;
        }
        let has_room = self.has_room(key);
        let contends = self.contends(key);
        if contends && let Some(next) = self.preempt(key, &headroom, has_room) {
            return next;
        }
        if let Some(limit) = headroom.quota() {
            self.wait_for_limit(key, limit);
            return Next::Continue;
        }
        if self.pool.backlog[key].is_stand_in {
            return self.visit_stand_in(key, has_room);
        }
        if !has_room && !contends && self.park_if_exhausted(key) {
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

    /// Stops until more of the family is read, unless none of its unread jobs could have room or need ask for it.
    fn visit_stand_in(&mut self, key: ClassKey, has_room: bool) -> Next {
        if !has_room && self.park_stand_in(key) {
            return Next::Continue;
        }
        let backlog = &mut self.pool.backlog;
        backlog.families.reach(FamilyId::of(backlog[key].id));
        Next::Stop
    }

    pub(super) fn headroom(&mut self, key: ClassKey) -> Headroom {
        let PoolState { backlog, shapes, limits, running, .. } = self.pool;
        let (class, state) = (&backlog[key], &shapes[backlog[key].shape]);
        limits.headroom(&class.terms, state.shape.members(), class.concurrency_limit, &state.queue, running, self.now)
    }

    /// Whether a job of the class has room beside the reservations of the jobs ahead of it.
    fn has_room(&mut self, key: ClassKey) -> bool {
        let PoolState { backlog, shapes, fleet, .. } = self.pool;
        let shape = backlog[key].shape;
        // Even for a gang without room, it counts which of its homes has a seat.
        let is_sticky_gang = || backlog[key].stickiness.is_some() && shapes[shape].shape.members() > 1;
        if self.reservations.has_pending() && (is_sticky_gang() || shapes.with_room(shape, fleet).is_some()) {
            self.reservations.withhold(shapes, fleet);
        }
        shapes.with_room(shape, fleet).is_some()
    }

    /// Whether a job of the class has room in which it would start at once, and not wait in an extra slot.
    pub(super) fn has_own_slot(&mut self, key: ClassKey) -> bool {
        let PoolState { backlog, shapes, fleet, .. } = self.pool;
        shapes.with_room(backlog[key].shape, fleet).is_some_and(|ranking| ranking.has_free_slot(fleet))
    }
}
