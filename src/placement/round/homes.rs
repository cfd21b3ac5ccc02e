//! Which of its homes a job may go to.

use super::Round;
use crate::placement::{PoolState, QueueItem, backlog::ClassKey, fleet::WorkerKey, rules::Home};

/// Where a job's stickiness lets it go.
#[derive(Clone, Copy)]
pub(super) struct HomeChoice {
    pub home: Home,
    /// The worker that it must have a seat on, if it would wait for room there.
    pub required: Option<WorkerKey>,
    /// It waits for a home that lacks more than room, so no room anywhere would help.
    pub awaits_unfit_home: bool,
}

impl Round<'_> {
    pub(super) fn home_choice(&self, key: ClassKey, item: QueueItem) -> HomeChoice {
        let PoolState { backlog, shapes, fleet, homes, .. } = &*self.pool;
        let Some(sticky) = &backlog[key].stickiness else {
            return HomeChoice { home: Home::Anywhere, required: None, awaits_unfit_home: false };
        };
        let home = homes.home(sticky, &shapes[backlog[key].shape], fleet);
        let required = home.required(sticky, item.ready_at, self.now);
        let awaits_unfit_home = required.is_none() && home.is_awaited(sticky, item.ready_at, self.now);
        HomeChoice { home, required, awaits_unfit_home }
    }

    /// Whether the job would start at once at the home that it requires. True if it requires none.
    pub(super) fn has_own_slot_at(&self, home: Home, required: Option<WorkerKey>) -> bool {
        required.is_none_or(|worker| home == Home::Eligible(worker) && self.pool.fleet[worker].has_free_slot())
    }

    /// The homes that have room for a class's jobs.
    pub(super) fn eligible_homes(&self, key: ClassKey) -> Vec<WorkerKey> {
        self.homes(key).filter(|home| matches!(home, Home::Eligible(_))).filter_map(Home::worker).collect()
    }

    /// Where a job may have its first member: at any home that lacks only room if one is `required`, or else anywhere.
    pub(super) fn starting_places(&self, key: ClassKey, required: Option<WorkerKey>) -> Vec<Option<WorkerKey>> {
        match required {
            Some(_) => self.homes(key).map(Home::worker).filter(Option::is_some).collect(),
            None => vec![None],
        }
    }

    fn homes(&self, key: ClassKey) -> impl Iterator<Item = Home> {
        let PoolState { backlog, shapes, fleet, homes, .. } = &*self.pool;
        homes.each(&backlog[key], &shapes[backlog[key].shape], fleet)
    }
}
