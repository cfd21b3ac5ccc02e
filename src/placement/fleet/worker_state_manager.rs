//! Every worker of a pool. All changes pass through here, so that the indexes built on workers stay true.

use std::{collections::BTreeMap, mem, ops::Index};

use slab::Slab;

use super::{Room, WorkerKey, WorkerSet, WorkerState, catalog::Catalog, change_log::ChangeLog};
use crate::{
    ids::WorkerId,
    placement::{Condition, Map, Name, WorkerSpec},
};

#[derive(Debug, Default)]
pub struct WorkerStateManager {
    workers: Slab<WorkerState>,
    by_id: Map<WorkerId, WorkerKey>,
    live_by_name: BTreeMap<Name, WorkerKey>,
    catalog: Catalog,
    /// Advances whenever the catalog changes, which outdates every match and score.
    edition: u64,
    /// Each live worker's position in the order of names, by key.
    ranks: Vec<u32>,
    ranked_edition: u64,
    changes: ChangeLog,
    news: News,
    withholding: WorkerSet,
    free_slots: i64,
}

/// What happened to the fleet that could let a waiting job start.
#[derive(Debug, Default)]
pub struct News {
    /// Workers that may have more room.
    pub gained: WorkerSet,
    /// Workers that are new, or have other kinds, queues, labels or sizes.
    pub relisted: WorkerSet,
}

impl WorkerStateManager {
    /// The key of a worker, which is entered as offline if it is not known.
    pub fn key_of(&mut self, id: WorkerId) -> WorkerKey {
        *self.by_id.entry(id).or_insert_with(|| self.workers.insert(WorkerState::unknown(id)) as WorkerKey)
    }

    pub fn find(&self, id: WorkerId) -> Option<WorkerKey> {
        self.by_id.get(&id).copied()
    }

    /// The live worker of this name.
    pub fn named(&self, name: &str) -> Option<WorkerKey> {
        self.live_by_name.get(name).copied()
    }

    pub fn get(&self, key: WorkerKey) -> Option<&WorkerState> {
        self.workers.get(key as usize)
    }

    pub fn live(&self) -> impl Iterator<Item = WorkerKey> {
        self.live_by_name.values().copied()
    }

    /// Describes a worker anew. No other live worker may have its name.
    pub fn update(&mut self, key: WorkerKey, spec: WorkerSpec) {
        let relist = !is_listed_alike(&self[key].spec, &spec);
        if relist {
            self.set_listed(key, false);
        }
        self.relieve(key, |worker| worker.update(spec));
        if relist {
            self.set_listed(key, true);
        }
    }

    fn set_listed(&mut self, key: WorkerKey, listed: bool) {
        let worker = &self.workers[key as usize];
        if !worker.is_live() {
            return;
        }
        self.edition += 1;
        self.catalog.set_listed(key, worker, listed);
        if listed {
            self.live_by_name.insert(worker.name.clone(), key);
            self.news.relisted.insert(key);
        } else {
            self.live_by_name.remove(&worker.name);
        }
    }

    /// Forgets a worker if it is offline and holds nothing.
    pub fn forget_if_gone(&mut self, key: WorkerKey) {
        if self.get(key).is_some_and(|worker| worker.running == 0 && !worker.is_live()) {
            self.by_id.remove(&self.workers.remove(key as usize).spec.id);
            self.news.gained.remove(key);
            self.news.relisted.remove(key);
        }
    }

    /// Changes a worker in a way that gives it no more room.
    pub fn burden<T>(&mut self, key: WorkerKey, change: impl FnOnce(&mut WorkerState) -> T) -> T {
        let offered = |worker: &WorkerState| if worker.is_ready() { worker.free.slots.max(0) } else { 0 };
        let worker = &mut self.workers[key as usize];
        self.free_slots -= offered(worker);
        let result = change(worker);
        self.free_slots += offered(worker);
        self.changes.push(key);
        result
    }

    /// Changes a worker in a way that may give it more room.
    pub fn relieve(&mut self, key: WorkerKey, change: impl FnOnce(&mut WorkerState)) {
        self.burden(key, change);
        self.news.gained.insert(key);
    }

    /// Keeps `need` from queued jobs so many times, or lets go of it if `times` is negative.
    pub fn withhold(&mut self, key: WorkerKey, need: &Room, times: i64) {
        self.burden(key, |worker| {
            worker.free.add(need, -times);
            worker.withheld.add(need, times);
        });
        if times < 0 {
            self.news.gained.insert(key);
        }
        if self[key].withheld.is_empty() {
            self.withholding.remove(key);
        } else {
            self.withholding.insert(key);
        }
    }

    /// The workers on which something is withheld.
    pub fn withholding(&self) -> &WorkerSet {
        &self.withholding
    }

    /// The workers that may have more room than when the news was last taken.
    pub fn gained(&self) -> &WorkerSet {
        &self.news.gained
    }

    pub fn take_news(&mut self) -> News {
        mem::take(&mut self.news)
    }

    /// Brings [`Self::rank`] up to date.
    pub fn rank_names(&mut self) {
        if self.ranked_edition != self.edition {
            self.ranks.resize(self.workers.capacity(), 0);
            for (rank, &key) in (0..).zip(self.live_by_name.values()) {
                self.ranks[key as usize] = rank;
            }
            self.ranked_edition = self.edition;
        }
    }

    /// A number that orders live workers as their names do.
    pub fn rank(&self, key: WorkerKey) -> u32 {
        self.ranks.get(key as usize).copied().unwrap_or(u32::MAX)
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn edition(&self) -> u64 {
        self.edition
    }

    pub fn changes(&self) -> &ChangeLog {
        &self.changes
    }

    /// The free slots of the ready workers.
    pub fn free_slots(&self) -> usize {
        self.free_slots as usize
    }
}

impl Index<WorkerKey> for WorkerStateManager {
    type Output = WorkerState;

    fn index(&self, key: WorkerKey) -> &WorkerState {
        &self.workers[key as usize]
    }
}

fn is_listed_alike(old: &WorkerSpec, new: &WorkerSpec) -> bool {
    (old.condition == Condition::Offline) == (new.condition == Condition::Offline)
        && (&old.name, &old.kinds, &old.queues, &old.labels) == (&new.name, &new.kinds, &new.queues, &new.labels)
        && (old.slots, &old.resources, &old.devices) == (new.slots, &new.resources, &new.devices)
}
