//! Which waiting jobs are within their queue's guarantee. A round takes those first.

use super::Round;
use crate::placement::{
    backlog::{ClassKey, ShapeKey, WakeEvent},
    rules::{quota, unit_sizes},
};

impl Round<'_> {
    pub(super) fn has_guarantees(&self) -> bool {
        self.pool.running.ledger().is_some_and(|ledger| ledger.has_guarantees())
    }

    pub(super) fn is_within_guarantee(&self, key: ClassKey) -> bool {
        self.is_shape_within_guarantee(self.pool.backlog[key].shape)
    }

    /// This round's victims still count as held. Otherwise a job that was passed over could come to be within later in it.
    fn is_shape_within_guarantee(&self, shape: ShapeKey) -> bool {
        let state = &self.pool.shapes[shape];
        let queue = state.shape.queue.as_str();
        let account = self.pool.running.ledger().and_then(|ledger| ledger.account(queue));
        let Some(account) = account.filter(|account| !account.settings.guarantee.is_empty()) else { return false };
        let is_within =
            |need: &_| quota::is_within_guarantee(need, state.shape.members(), account, self.preempted.get(queue));
        let ways = unit_sizes::ways(state, &self.pool.fleet);
        let mut in_ways = ways.iter().map(|way| is_within(&state.need.clone().on_units_of(way.clone())));
        if ways.is_empty() {
            is_within(&state.need)
        } else if state.shape.bounds_family {
            // Its jobs may be too large for the smaller units.
            in_ways.any(|is_within| is_within)
        } else {
            // It must be within on every unit that it could get, or it might stop a borrower only to borrow itself.
            in_ways.all(|is_within| is_within)
        }
    }

    /// Parks a class that is not within its guarantee, with as much of its queue as is not either.
    pub(super) fn wait_for_borrowing(&mut self, key: ClassKey) {
        let class = &self.pool.backlog[key];
        let is_any_within =
            self.pool.backlog.order.awake_shapes(class.path.queue).any(|shape| self.is_shape_within_guarantee(shape));
        let node = if is_any_within { class.path.shape_group } else { class.path.queue };
        self.pool.backlog.order.park(node, vec![WakeEvent::BorrowingBegins]);
    }
}
