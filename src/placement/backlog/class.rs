//! One class, and the part of its queue items that is in memory.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use super::{ShapeKey, order::Path};
use crate::{
    ids::{ClassId, JobId},
    placement::{MAX_PLACEMENTS, Name, QueueItem, Stickiness, fleet::WorkerKey, running::Terms},
};

/// The fewest items to hold of a class that is being worked off, so that single free slots do not cost a read each.
const WORKING_BUFFER: usize = 16;

#[derive(Debug)]
pub struct Class {
    pub id: ClassId,
    /// While a round deals with the class, this and `terms` may be those of one of its ways (`round/ways.rs`).
    pub shape: ShapeKey,
    pub(super) own_shape: ShapeKey,
    pub stickiness: Option<Stickiness>,
    pub concurrency_limit: u32,
    pub terms: Arc<Terms>,
    pub path: Path,
    /// Whether its first job asked for a reservation when it was last visited.
    pub is_claimant: bool,
    /// The home at which it last asked for one.
    pub(super) claimed_at: Option<WorkerKey>,
    /// Whether it has no jobs of its own, and holds the place of the unread rest of its family.
    pub is_stand_in: bool,
    pub(super) items: VecDeque<QueueItem>,
    /// For those items that are retries, the name of the worker that each last failed on.
    pub(super) failed_on: BTreeMap<JobId, Name>,
    /// The lowest id that an item which has not been read can have.
    pub(super) unread: Option<JobId>,
    /// How many jobs the latest applied plan took from it.
    pub(super) taken: usize,
}

impl Class {
    /// Its first job, if that has been read.
    pub fn head(&self) -> Option<QueueItem> {
        self.items.front().copied()
    }

    /// The id of its first job or, if that is not read yet, the lowest it can be.
    pub fn first_id(&self) -> Option<JobId> {
        self.head().map(|item| item.job).or(self.unread)
    }

    /// Whether the job has been read, or will be.
    pub fn accounts_for(&self, job: JobId) -> bool {
        self.unread.is_some_and(|unread| unread <= job)
            || self.items.binary_search_by_key(&job, |item| item.job).is_ok()
    }

    /// The name of the worker that a job last failed on.
    pub fn failed_on(&self, job: JobId) -> Option<&Name> {
        self.failed_on.get(&job)
    }

    pub(super) fn forget_failures_of_taken_jobs(&mut self) {
        self.failed_on.retain(|job, _| self.items.binary_search_by_key(job, |item| item.job).is_ok());
    }

    pub fn sticky_key(&self) -> Option<&Name> {
        self.stickiness.as_ref()?.key()
    }

    /// How many more items to read when a round needs one that lies beyond those in memory.
    pub(super) fn items_to_get_further(&self) -> usize {
        self.items.len().clamp(WORKING_BUFFER, MAX_PLACEMENTS)
    }

    /// Whether this job may be among the items that have not been read.
    pub fn may_have_unread(&self, job: JobId) -> bool {
        self.unread.is_some_and(|lowest| lowest <= job)
    }

    pub fn position(&self, job: JobId) -> Option<usize> {
        self.items.binary_search_by_key(&job, |item| item.job).ok()
    }

    /// How many more items to read when it can expect so many free slots.
    pub(super) fn items_wanted(&self, slots: usize) -> usize {
        let buffered = self.items.len();
        if buffered >= slots.min(2 * self.taken).max(1) {
            return 0;
        }
        // Two, so that the read of a class with one job also finds its end.
        let least = if self.taken > 0 { WORKING_BUFFER } else { 2 };
        (2 * slots).max(4 * self.taken).clamp(least, MAX_PLACEMENTS).saturating_sub(buffered)
    }
}
