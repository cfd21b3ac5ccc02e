//! How many workers of one description the waiting jobs need.

use serde::Deserialize;

use super::{
    Devices, Labels, Resources, Shape,
    fleet::{Room, Size},
};

/// What every worker that a provisioner starts will declare.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct WorkerTemplate {
    pub kinds: Vec<String>,
    /// `None` serves every queue.
    pub queues: Option<Vec<String>>,
    pub slots: u32,
    pub labels: Labels,
    /// Includes the count of each device.
    pub resources: Resources,
    pub devices: Devices,
}

impl WorkerTemplate {
    /// Whether such a worker could run a job of this shape, or a member of it.
    pub fn can_run(&self, shape: &Shape) -> bool {
        shape.admits(&self.kinds, self.queues.as_deref(), &self.labels) && self.seats(shape) > 0
    }

    /// How many such workers, up to `max_workers`, would run so many jobs of each shape at once.
    ///
    /// Jobs that they cannot run count for nothing, and so does a gang that would not fit whole. Gangs are packed
    /// first, then the largest jobs, each on the first worker with room.
    pub fn workers_needed(&self, waiting: &[(Shape, u64)], max_workers: u32) -> u32 {
        let mut runnable: Vec<_> = waiting.iter().filter(|(shape, _)| self.can_run(shape)).collect();
        runnable.sort_by_cached_key(|(shape, _)| (shape.members() == 1, self.seats(shape), shape.id));
        let mut fleet = Packing { empty: self.size().room, workers: Vec::new(), max_workers: max_workers as usize };
        for (shape, jobs) in runnable {
            fleet.pack(shape, *jobs);
        }
        fleet.workers.len() as u32
    }

    fn size(&self) -> Size {
        Size::new(self.slots, &self.resources, &self.devices)
    }

    fn seats(&self, shape: &Shape) -> u32 {
        self.size().seats(&Room::needed_by(shape))
    }
}

/// The free room of the workers counted so far.
struct Packing {
    empty: Room,
    workers: Vec<Room>,
    max_workers: usize,
}

impl Packing {
    fn pack(&mut self, shape: &Shape, jobs: u64) {
        let (need, members) = (Room::needed_by(shape), u128::from(shape.members()));
        // So many jobs fit on some workers if these have seats for all members, and a spread gang takes one each.
        let usable = |room: &Room, jobs: u64| {
            let seats = u64::from(room.seats(&need));
            u128::from(if shape.gang_spread { seats.min(jobs) } else { seats })
        };
        let fit = |jobs: u64| {
            let unstarted = (self.max_workers - self.workers.len()) as u128 * usable(&self.empty, jobs);
            self.workers.iter().map(|room| usable(room, jobs)).sum::<u128>() + unstarted >= members * u128::from(jobs)
        };
        let jobs = most_that(fit, jobs);

        let mut unseated = members * u128::from(jobs);
        let mut next = 0;
        while unseated > 0 {
            if next == self.workers.len() {
                self.workers.push(self.empty.clone());
            }
            let seated = usable(&self.workers[next], jobs).min(unseated);
            self.workers[next].add(&need, -(seated as i64));
            unseated -= seated;
            next += 1;
        }
    }
}

/// The largest number up to `limit` that fits, given that every smaller one then does.
fn most_that(fit: impl Fn(u64) -> bool, limit: u64) -> u64 {
    if fit(limit) {
        return limit;
    }
    let (mut fitting, mut too_many) = (0, limit);
    while too_many - fitting > 1 {
        let middle = fitting.midpoint(too_many);
        if fit(middle) { fitting = middle } else { too_many = middle }
    }
    fitting
}
