//! Seats jobs in bulk, on workers that exist and on as many new ones as it takes.

use std::iter;

use indexmap::IndexMap;

use crate::placement::{
    Shape,
    fleet::{Horizon, Room, WorkerState},
};

/// Seats jobs on the first worker with room: those that were included, in that order, and then new ones.
pub struct Seating {
    hosts: Vec<Host>,
    new_host: Host,
    added: u32,
    may_add: u32,
}

/// The room of the jobs that are seated on it is withheld.
#[derive(Clone)]
struct Host {
    worker: WorkerState,
    is_used: bool,
}

impl Seating {
    pub fn new(new_worker: WorkerState, may_add: u32) -> Self {
        Self { hosts: Vec::new(), new_host: Host { worker: new_worker, is_used: false }, added: 0, may_add }
    }

    /// Adds a worker that exists, before any job is seated. Workers are numbered from 0 in this order.
    pub fn include(&mut self, worker: WorkerState) {
        self.hosts.push(Host { worker, is_used: false });
    }

    /// Seats as many of the jobs as fit whole, on the workers from number `first` on, and says how many.
    pub fn seat_jobs(&mut self, shape: &Shape, jobs: u64, first: usize) -> u64 {
        let rack_of = |host: &Host| shape.rack_of(&host.worker.spec.labels).map(str::to_owned);
        let mut racks = IndexMap::<_, Vec<usize>>::new();
        (first..self.hosts.len())
            .for_each(|number| racks.entry(rack_of(&self.hosts[number])).or_default().push(number));
        // The rack of new workers comes last, so that none is added while another rack has room.
        let growing = racks.shift_remove(&rack_of(&self.new_host)).unwrap_or_default();
        let mut seated = 0;
        for (rack, may_add) in racks.into_values().map(|rack| (rack, 0)).chain([(growing, self.may_add - self.added)]) {
            seated += self.seat_in_rack(shape, jobs - seated, rack, may_add);
        }
        seated
    }

    fn seat_in_rack(&mut self, shape: &Shape, jobs: u64, rack: Vec<usize>, may_add: u32) -> u64 {
        let (need, members) = (Room::needed_by(shape), u128::from(shape.members()));
        let seats: Vec<_> = rack.iter().map(|&number| self.hosts[number].seats(shape, &need)).collect();
        let new_seats = self.new_host.seats(shape, &need);
        // So many jobs fit on some workers if these have seats for all members, and a spread gang takes one each.
        let usable = |seats: u64, jobs: u64| u128::from(if shape.gang_spread { seats.min(jobs) } else { seats });
        let fit = |jobs: u64| {
            let unstarted = u128::from(may_add) * usable(new_seats, jobs);
            seats.iter().map(|&seats| usable(seats, jobs)).sum::<u128>() + unstarted >= members * u128::from(jobs)
        };
        let jobs = most_that(fit, jobs);

        let mut unseated = members * u128::from(jobs);
        for (number, seats) in
            rack.into_iter().chain(self.hosts.len()..).zip(seats.into_iter().chain(iter::repeat(new_seats)))
        {
            if unseated == 0 {
                break;
            }
            if number == self.hosts.len() {
                self.hosts.push(self.new_host.clone());
                self.added += 1;
            }
            let seated = usable(seats, jobs).min(unseated);
            self.hosts[number].worker.reserve(&need, seated as u32);
            self.hosts[number].is_used |= seated > 0;
            unseated -= seated;
        }
        jobs
    }

    /// Seats so many replicas, each on a worker of its own: on some of those included, and then on new ones.
    pub fn seat_new_replicas(&mut self, shape: &Shape, replicas: u32, among: impl Iterator<Item = usize>) {
        let need = Room::needed_by(shape);
        let all = among.chain(self.hosts.len() - self.added as usize..self.hosts.len());
        let mut chosen: Vec<_> =
            all.filter(|&number| self.hosts[number].seats(shape, &need) > 0).take(replicas as usize).collect();
        while chosen.len() < replicas as usize && self.added < self.may_add && self.new_host.seats(shape, &need) > 0 {
            chosen.push(self.hosts.len());
            self.hosts.push(self.new_host.clone());
            self.added += 1;
        }
        chosen.into_iter().for_each(|number| self.seat_replica(shape, number));
    }

    /// Seats a replica on a worker. If it does not fit, an earlier revision runs there.
    pub fn seat_replica(&mut self, shape: &Shape, number: usize) {
        let (host, need) = (&mut self.hosts[number], Room::needed_by(shape));
        if host.worker.fits(&need, Horizon::Empty) {
            host.worker.reserve(&need, 1);
        }
        host.is_used = true;
    }

    /// How many new workers the jobs took.
    pub fn added(&self) -> u32 {
        self.added
    }

    pub fn is_used(&self, number: usize) -> bool {
        self.hosts[number].is_used
    }
}

impl Host {
    fn seats(&self, shape: &Shape, need: &Room) -> u64 {
        let seats = self.worker.seats(need, Horizon::Now);
        if seats > 0 && self.worker.spec.matches(shape) { seats.into() } else { 0 }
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
