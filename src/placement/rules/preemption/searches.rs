//! The searches for victims that have failed, which are not made again until a round begins after some change.

use uuid::Uuid;

use super::{prospect::Contender, victims::TooFewVictims};
use crate::{
    ids::JobId,
    placement::{Map, Micros, Name, fleet::WorkerKey},
};

/// All that a search knows of its job: shape, priority, whether it is preemptible, home, and the tenant if that counts.
type SearchKey = (Uuid, i32, Option<bool>, Option<WorkerKey>, Option<Name>);

/// A job that asked for a reservation, its home, and whether room was withheld for it.
pub type Claimant = (JobId, Option<WorkerKey>, bool);

#[derive(Debug, Default)]
pub struct Searches {
    /// Each with the number of claims that stood in its way.
    failed: Map<SearchKey, (TooFewVictims, usize)>,
    /// The version of the running work as the latest round began, unless something else has changed since.
    round_began_at: Option<u64>,
    claimants: Vec<Claimant>,
    lowest_victim: Option<i32>,
}

impl Searches {
    /// Has every job search again in the next round.
    pub fn outdate(&mut self) {
        self.round_began_at = None;
    }

    /// Says whether the jobs that found too few victims are to search again.
    pub fn begin_round(&mut self, version: u64) -> bool {
        let has_changed = self.round_began_at.replace(version) != Some(version);
        if has_changed {
            self.failed.clear();
        }
        has_changed
    }

    pub fn has_failures(&self) -> bool {
        !self.failed.is_empty()
    }

    /// Says whether the round has itself changed what searches look at.
    pub fn end_round(&mut self, version: u64, claimants: Vec<Claimant>) -> bool {
        let has_changed = self.round_began_at != Some(version) || self.claimants != claimants;
        self.claimants = claimants;
        has_changed
    }

    /// Records the lowest priority of any preemptible job, and says whether it has fallen.
    pub fn note_lowest_victim(&mut self, lowest: Option<i32>) -> bool {
        let before = std::mem::replace(&mut self.lowest_victim, lowest);
        lowest.is_some_and(|lowest| before.is_none_or(|before| lowest < before))
    }

    /// The earlier failure that a search would repeat. A job that finds no room anywhere finds none at home.
    pub fn recall(&self, job: Contender<'_>, claims: usize, now: Micros) -> Option<TooFewVictims> {
        [job, Contender { home: None, ..job }].into_iter().find_map(|job| {
            let &(failure, in_its_way) = self.failed.get(&search_key(job))?;
            (in_its_way <= claims && failure.until.is_none_or(|until| now < until)).then_some(failure)
        })
    }

    pub fn record(&mut self, job: Contender<'_>, claims: usize, failure: TooFewVictims) {
        self.failed.insert(search_key(job), (failure, claims));
    }
}

fn search_key(Contender { terms, state, home, .. }: Contender<'_>) -> SearchKey {
    let tenant = (!state.queue.tenant_max_resources.is_empty()).then(|| terms.tenant.clone());
    (state.shape.id, terms.priority, terms.preemptible, home, tenant)
}
