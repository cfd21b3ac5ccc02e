//! Placing one job that has room.

use super::{Round, Step};
use crate::placement::{
    Placement, PoolState, QueueItem, Strategy,
    backlog::ClassKey,
    rules::{Home, gang},
};

/// Stands in for the number of a plan's first assignment, which the database has yet to give. It is above them all.
const PLANNED_ASSIGNMENT: i64 = i64::MAX - (1 << 20);

impl Round<'_> {
    pub(super) fn place(&mut self, key: ClassKey, item: QueueItem, home: Home) {
        self.choose_seats(key, home);
        self.take_seats(key, item);

        let PoolState { backlog, shapes, fleet, limits, homes, cursors, precedence, .. } = self.pool;
        let (class, settings) = (&backlog[key], &shapes[backlog[key].shape].queue);
        limits.start(&class.footprint);
        if settings.rate_limit.is_some() {
            limits.grant(&class.footprint.queue);
        }
        if settings.strategy == Strategy::RoundRobin {
            cursors.advance(&class.footprint.queue, &fleet[self.seats[self.seats.len() - 1]].name);
        }
        for &holder in self.reservations.holders() {
            precedence.protect(&backlog[holder], class, backlog);
        }
        if let Some(sticky_key) = class.sticky_key().cloned() {
            homes.settle(sticky_key, home, &fleet[self.seats[0]].name, backlog);
        }
        backlog.take_head(key, settings.weight);
    }

    fn choose_seats(&mut self, key: ClassKey, home: Home) {
        let PoolState { backlog, shapes, fleet, cursors, .. } = self.pool;
        let class = &backlog[key];
        let choice = gang::Choice {
            home: if let Home::Eligible(worker) = home { Some(worker) } else { None },
            previous: cursors.previous(&class.footprint.queue),
            rng: &mut self.rng,
        };
        let ranking = shapes.with_room(class.shape, fleet).expect("the job was found to have room");
        gang::seat(choice, ranking, fleet, &mut self.seats);
    }

    fn take_seats(&mut self, key: ClassKey, item: QueueItem) {
        let PoolState { backlog, shapes, fleet, .. } = self.pool;
        let (class, state) = (&backlog[key], &shapes[backlog[key].shape]);
        for (member, &seat) in (0..).zip(&self.seats) {
            let recency = PLANNED_ASSIGNMENT + self.steps.len() as i64;
            fleet.burden(seat, |worker| {
                let devices = worker.pick_devices(&state.need);
                worker.take(&state.need, &devices, false);
                self.plan.placements.push(Placement {
                    job: item.job,
                    class: class.id,
                    queue: class.footprint.queue.clone(),
                    ready_at: item.ready_at,
                    worker: worker.spec.id,
                    member: state.shape.gang.map(|_| member),
                    devices: devices.clone(),
                });
                let earlier_recency = worker.recency.replace(recency);
                self.steps.push(Step { class: key, item, member, worker: seat, devices, earlier_recency });
            });
        }
    }
}
