//! How many workers of one description the waiting jobs need.
//!
//! Jobs go to the free room of workers outside the fleet, then to the fleet's own, started or not, and only then to new
//! workers. So it does not matter whether a round has placed them yet.

mod demand;
mod replicas;
mod seating;
mod template;

use std::collections::HashSet;

pub use self::{demand::WaitingClass, template::WorkerTemplate};
use self::{replicas::Replicas, seating::Seating};
use super::{
    Daemon, Holding, Memory, Micros, PoolSettings, PoolState, Restart, Shape, WorkerSpec,
    fleet::{Horizon, Room, WorkerState},
};
use crate::ids::WorkerId;

/// What the database holds of one pool at one instant. It needs workers and holdings only if a class waits, or a daemon
/// has replicas.
#[derive(Clone, Debug, Default)]
pub struct PoolSnapshot {
    pub now: Micros,
    pub settings: PoolSettings,
    pub memory: Memory,
    pub workers: Vec<WorkerSpec>,
    pub holdings: Vec<Holding>,
    pub classes: Vec<WaitingClass>,
}

/// The workers that one provisioner has and may have.
pub struct FleetOutline<'a> {
    pub template: &'a WorkerTemplate,
    /// Of all its workers, also those that are leaving.
    pub names: HashSet<&'a str>,
    /// Those that may get jobs, the first to fill first. `None` has yet to register.
    pub staying: Vec<Option<WorkerId>>,
    pub may_add: u32,
    pub max_workers: u32,
}

pub struct Sizing {
    /// How many new workers the waiting jobs and missing replicas take.
    pub added: u32,
    /// How many workers a gang that found no room would fit on. Room is reserved only in a fleet that could hold it.
    pub least: u32,
    /// For each of those staying, whether it has a replica, or waiting jobs would run on it.
    pub awaited: Vec<bool>,
}

impl PoolSnapshot {
    pub fn size(self, fleet: &FleetOutline<'_>) -> Sizing {
        let replicas = replicas::find(&self);
        let mut pool = PoolState::default();
        pool.configure(self.settings);
        pool.remember(self.memory);
        self.holdings.into_iter().for_each(|holding| pool.hold(holding));
        self.workers.into_iter().for_each(|worker| pool.put_worker(worker));

        let empty = fleet.template.worker();
        let workers_for_one = |shape: &Shape| {
            let mut seating = Seating::new(empty.clone(), fleet.max_workers);
            seating.seat_jobs(shape, 1, 0);
            seating.added()
        };
        let runnable = self.classes.iter().filter(|class| workers_for_one(&class.spec.shape) > 0);
        let mut demand = demand::startable(runnable.collect(), &empty.size, &mut pool, self.now);
        // Gangs are seated first, then the largest jobs.
        demand.sort_by_cached_key(|demand| {
            (demand.shape.members() == 1, empty.seats(&Room::needed_by(&demand.shape), Horizon::Empty), demand.shape.id)
        });

        let (mut seating, first_own) = seating_on_existing_workers(&pool, fleet, &empty);
        for Replicas { shape, hosts, unplaced } in replicas {
            let own = || (first_own..).zip(&fleet.staying);
            own()
                .filter(|(_, id)| id.is_some_and(|id| hosts.contains(&id)))
                .for_each(|(it, _)| seating.seat_replica(&shape, it));
            seating.seat_new_replicas(&shape, unplaced, own().filter(|(_, id)| id.is_none()).map(|(number, _)| number));
        }
        let mut least = 0;
        for demand in demand {
            if seating.seat_jobs(&demand.shape, demand.jobs, if demand.reserved { first_own } else { 0 }) == 0 {
                least = least.max(workers_for_one(&demand.shape));
            }
        }
        let awaited = (first_own..).take(fleet.staying.len()).map(|number| seating.is_used(number)).collect();
        Sizing { added: seating.added(), least, awaited }
    }
}

/// Also returns the number of the fleet's first own worker in it.
fn seating_on_existing_workers(pool: &PoolState, fleet: &FleetOutline<'_>, empty: &WorkerState) -> (Seating, usize) {
    let own = |worker: &WorkerState| with_room_kept_for(&pool.settings.daemons, worker.clone());
    let mut seating = Seating::new(own(empty), fleet.may_add);
    let live = pool.fleet.live().map(|key| &pool.fleet[key]);
    let others: Vec<_> = live.filter(|worker| !fleet.names.contains(&*worker.name)).collect();
    others.iter().for_each(|&worker| seating.include(worker.clone()));
    for &id in &fleet.staying {
        seating.include(own(id.and_then(|id| pool.fleet.find(id)).map_or(empty, |key| &pool.fleet[key])));
    }
    (seating, others.len())
}

/// A worker as it will be in the long run: with the daemons that always run, whether or not they have started.
fn with_room_kept_for(daemons: &[Daemon], mut worker: WorkerState) -> WorkerState {
    worker.disregard_daemons();
    for daemon in daemons.iter().filter(|daemon| daemon.restart == Restart::Always && daemon.replicas.is_none()) {
        let need = Room::needed_by(&daemon.shape);
        if daemon.is_wanted_on(&worker.spec) && worker.fits(&need, Horizon::Empty) {
            worker.reserve(&need, 1);
        }
    }
    worker
}
