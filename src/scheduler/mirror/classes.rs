//! Keeps the heads of the waiting classes current.

use std::{iter, mem};

use super::{Mirror, changes::ChangedClasses};
use crate::{
    Result,
    ids::{ClassId, JobId},
    placement::{ClassRead, ClassSpec, MAX_PLACEMENTS, QueueItem},
    store::{
        link::Link,
        scheduler::classes::{self, Description, FailedOn, Head, ReadOptions},
    },
};

/// More new classes than this are read in several steps, with the feed read in between so that it is not lost.
const DESCRIBED_AT_ONCE: usize = 5_000;

impl Mirror {
    /// Until the classes that were found are described, a plan could take jobs out of order.
    pub(in crate::scheduler) fn knows_every_class(&self) -> bool {
        self.undescribed.is_empty()
    }

    pub(super) async fn refresh_classes(&mut self, link: &mut Link, changed: ChangedClasses) -> Result<()> {
        let skip_locked = mem::take(&mut self.expect_locks) || !self.passed_over.is_empty();
        let unknown = self.rewind(changed);
        self.refresh_families(link, &unknown, skip_locked).await?;
        if self.passed_over_pace.is_due() {
            let passed_over = mem::take(&mut self.passed_over);
            self.rewind(passed_over).into_iter().for_each(|(class, from)| self.undescribed.add(class, from));
            self.passed_over_pace.done();
        }
        self.describe_new_classes(link, skip_locked).await?;

        for pool in self.pools.0.values_mut() {
            let reads = pool.state.wanted_reads();
            if !reads.is_empty() {
                for head in classes::read(link, &reads, ReadOptions { describe: None, skip_locked }).await? {
                    head.passed_over.into_iter().for_each(|job| self.passed_over.add(head.class, job));
                    pool.change().extend(head.class, head.items, head.more);
                    head.failed_on.iter().for_each(|(&job, worker)| pool.state.note_failure(head.class, job, worker));
                }
            }
            pool.state.note_locks(|class, job| self.passed_over.covers(class, job));
        }
        Ok(())
    }

    /// Has the known classes read again, and returns the others in order.
    fn rewind(&mut self, mut changed: ChangedClasses) -> Vec<(ClassId, JobId)> {
        let mut unknown = Vec::new();
        while let Some((class, from)) = changed.pop() {
            match self.pools.0.values_mut().find_map(|pool| pool.state.class_changed(class, from).then_some(pool)) {
                Some(pool) => pool.mark_changed(),
                None => unknown.push((class, from)),
            }
        }
        unknown
    }

    pub(super) async fn describe_new_classes(&mut self, link: &mut Link, skip_locked: bool) -> Result<()> {
        let new: Vec<_> = iter::from_fn(|| self.undescribed.pop()).take(DESCRIBED_AT_ONCE).collect();
        let Some(share) = MAX_PLACEMENTS.checked_div(new.len()) else { return Ok(()) };
        let count = share.max(2) as u32;
        let reads: Vec<_> = new.into_iter().map(|(class, from)| ClassRead { class, from, count }).collect();

        let with_shapes = self.recent_shapes.missing(&reads);
        for head in classes::read(link, &reads, ReadOptions { describe: Some(&with_shapes), skip_locked }).await? {
            let Head { class, items, failed_on, more, passed_over, description } = head;
            passed_over.into_iter().for_each(|job| self.passed_over.add(class, job));
            if let Some(description) = description {
                self.put_class(class, description, items, &failed_on, more);
            }
        }
        Ok(())
    }

    pub(super) fn put_class(
        &mut self,
        class: ClassId,
        description: Description,
        items: Vec<QueueItem>,
        failed_on: &FailedOn,
        more: bool,
    ) {
        let Description { terms, shape, homes } = description;
        shape.into_iter().for_each(|shape| self.recent_shapes.keep(class, shape));
        let Some(first) = items.first() else { return };
        let Some(shape) = self.recent_shapes.of(class).cloned() else {
            // Whichever class was to bring the shape had emptied.
            return self.undescribed.add(class, first.job);
        };

        let state = self.pool_serving(&shape.queue).change();
        let sticky_key = terms.sticky_key.clone();
        state.put_class(class, ClassSpec { shape, ..terms });
        if let Some(sticky_key) = sticky_key {
            state.bind(&sticky_key, homes);
        }
        let retries = Vec::from_iter(items.iter().filter_map(|item| failed_on.get_key_value(&item.job)));
        state.extend(class, items, more);
        retries.into_iter().for_each(|(&job, worker)| state.note_failure(class, job, worker));
    }
}
