//! How many workers of one description the waiting jobs need.

use std::iter;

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
    fn can_run(&self, shape: &Shape) -> bool {
        shape.admits(&self.kinds, self.queues.as_deref(), &self.labels) && self.seats(shape) > 0
    }

    /// How many such workers one job of this shape takes, or 0 if even `max_workers` of them could not run it.
    pub fn workers_for_one(&self, shape: &Shape, max_workers: u32) -> u32 {
        let mut packing = Packing::new(self, &[], max_workers);
        packing.pack(shape, 1, 0);
        packing.added()
    }

    /// Gangs are packed first, then the largest jobs.
    pub fn packing_order(&self, shape: &Shape) -> impl Ord + use<> {
        (shape.members() == 1, self.seats(shape), shape.id)
    }

    fn size(&self) -> Size {
        Size::new(self.slots, &self.resources, &self.devices)
    }

    fn seats(&self, shape: &Shape) -> u32 {
        self.size().seats(&Room::needed_by(shape))
    }
}

/// A worker that exists, and what it holds.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Load {
    pub worker: WorkerTemplate,
    pub held_slots: u32,
    pub held_resources: Resources,
}

/// Seats jobs on the first worker with room: those that were included, in that order, and then new ones.
pub struct Packing<'a> {
    hosts: Vec<Host<'a>>,
    new_host: Host<'a>,
    added: u32,
    may_add: u32,
}

#[derive(Clone)]
struct Host<'a> {
    worker: &'a WorkerTemplate,
    free: Room,
    is_used: bool,
}

impl<'a> Packing<'a> {
    /// Each new worker keeps room for those of `daemons` that it can run.
    pub fn new(template: &'a WorkerTemplate, daemons: &[Shape], may_add: u32) -> Self {
        Self { hosts: Vec::new(), new_host: Host::new(template, daemons), added: 0, may_add }
    }

    /// Adds a worker that exists, before any job is packed. Workers are numbered from 0 in this order.
    pub fn include(&mut self, load: &'a Load, daemons: &[Shape]) {
        let mut host = Host::new(&load.worker, daemons);
        host.free.add(&Room::new(load.held_slots, &load.held_resources), -1);
        self.hosts.push(host);
    }

    /// Seats as many of the jobs as fit whole, on the workers from number `first` on, and says how many.
    pub fn pack(&mut self, shape: &Shape, jobs: u64, first: usize) -> u64 {
        let (need, members) = (Room::needed_by(shape), u128::from(shape.members()));
        let seats: Vec<_> = self.hosts[first..].iter().map(|host| host.seats(shape, &need)).collect();
        let new_seats = self.new_host.seats(shape, &need);
        // So many jobs fit on some workers if these have seats for all members, and a spread gang takes one each.
        let usable = |seats: u64, jobs: u64| u128::from(if shape.gang_spread { seats.min(jobs) } else { seats });
        let fit = |jobs: u64| {
            let unstarted = u128::from(self.may_add - self.added) * usable(new_seats, jobs);
            seats.iter().map(|&seats| usable(seats, jobs)).sum::<u128>() + unstarted >= members * u128::from(jobs)
        };
        let jobs = most_that(fit, jobs);

        let mut unseated = members * u128::from(jobs);
        for (number, seats) in (first..).zip(seats.into_iter().chain(iter::repeat(new_seats))) {
            if unseated == 0 {
                break;
            }
            if number == self.hosts.len() {
                self.hosts.push(self.new_host.clone());
                self.added += 1;
            }
            let seated = usable(seats, jobs).min(unseated);
            self.hosts[number].free.add(&need, -(seated as i64));
            self.hosts[number].is_used |= seated > 0;
            unseated -= seated;
        }
        jobs
    }

    /// How many new workers the jobs took.
    pub fn added(&self) -> u32 {
        self.added
    }

    pub fn is_used(&self, number: usize) -> bool {
        self.hosts[number].is_used
    }
}

impl<'a> Host<'a> {
    fn new(worker: &'a WorkerTemplate, daemons: &[Shape]) -> Self {
        let mut free = worker.size().room;
        for daemon in daemons.iter().filter(|daemon| worker.can_run(daemon)) {
            free.add(&Room::needed_by(daemon), -1);
        }
        Self { worker, free, is_used: false }
    }

    fn seats(&self, shape: &Shape, need: &Room) -> u64 {
        let seats = self.free.seats(need);
        if seats > 0 && self.worker.can_run(shape) { seats.into() } else { 0 }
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
