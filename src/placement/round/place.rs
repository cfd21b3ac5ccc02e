//! Placing one job that has room.

use super::Round;
use crate::placement::{
    Placement, PoolState, QueueItem, Strategy,
    backlog::ClassKey,
    rules::{Home, gang},
    running::Attempt,
};

impl Round<'_> {
    pub(super) fn place(&mut self, key: ClassKey, item: QueueItem, home: Home) {
        self.choose_seats(key, item, home);
        self.take_seats(key, item);

        let PoolState { backlog, shapes, fleet, limits, homes, cursors, precedence, .. } = self.pool;
        let (class, settings) = (&backlog[key], &shapes[backlog[key].shape].queue);
        limits.plan_starts(&class.terms, settings, 1);
        if settings.strategy == Strategy::RoundRobin {
            cursors.advance(&class.terms.queue, &fleet[self.seats[self.seats.len() - 1]].name);
        }
        for &holder in self.reservations.holders() {
            precedence.protect(&backlog[holder], class, backlog);
        }
        if let Some(sticky_key) = class.sticky_key().cloned() {
            homes.bind(sticky_key, home, &fleet[self.seats[0]].name, backlog);
        }
        backlog.take_head(key, settings.weight);
        self.proposal.push((key, item));
    }

    fn choose_seats(&mut self, key: ClassKey, item: QueueItem, home: Home) {
        let PoolState { backlog, shapes, fleet, cursors, .. } = self.pool;
        let class = &backlog[key];
        let ranking = shapes.with_room(class.shape, fleet).expect("the job was found to have room");
        let would_wait = class.stickiness.as_ref().is_some_and(|sticky| sticky.waits_for_room(item.ready_at, self.now));
        let is_best = |home| would_wait || fleet[home].has_free_slot() || !ranking.has_free_slot(fleet);
        let choice = gang::Choice {
            home: match home {
                Home::Eligible(worker) if is_best(worker) => Some(worker),
                _ => None,
            },
            previous: cursors.previous(&class.terms.queue),
            rng: &mut self.rng,
        };
        gang::seat(choice, ranking, fleet, &mut self.seats);
    }

    fn take_seats(&mut self, key: ClassKey, item: QueueItem) {
        let PoolState { backlog, shapes, fleet, running, .. } = self.pool;
        let (class, state) = (&backlog[key], &shapes[backlog[key].shape]);
        for (member, &worker) in (0..).zip(&self.seats) {
            let devices = fleet[worker].pick_devices(&state.need);
            self.plan.placements.push(Placement {
                job: item.job,
                class: class.id,
                queue: class.terms.queue.clone(),
                ready_at: item.ready_at,
                worker: fleet[worker].spec.id,
                member: state.shape.gang.map(|_| member),
                devices: devices.clone(),
            });
            let (job, terms) = (Some(item.job), class.terms.clone());
            running.plan(Attempt { job, worker, started_at: self.now, terms, devices, stopping: false }, fleet);
        }
    }
}
