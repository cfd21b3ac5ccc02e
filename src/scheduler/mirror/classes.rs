//! Keeps the heads of the waiting classes current.

use std::{iter, mem};

use super::{DEFAULT_POOL, Mirror};
use crate::{
    Result,
    placement::{ClassRead, MAX_PLACEMENTS},
    scheduler::changes::ChangedClasses,
    store::{
        link::Link,
        scheduler::classes::{self, Description, Head, ReadOptions},
    },
};

/// More new classes than this are read in several steps, with the feed read in between so that it is not lost.
const DESCRIBED_AT_ONCE: usize = 5_000;

impl Mirror {
    /// Until every waiting class is known, a plan could take jobs out of order.
    pub(in crate::scheduler) fn knows_every_class(&self) -> bool {
        self.undescribed.is_empty()
    }

    pub(super) async fn list_classes(&mut self, link: &mut Link) -> Result<()> {
        for (class, first_job) in classes::list(link).await? {
            self.undescribed.add(class, first_job);
        }
        Ok(())
    }

    pub(super) async fn refresh_classes(&mut self, link: &mut Link, changed: ChangedClasses) -> Result<()> {
        let skip_locked = mem::take(&mut self.expect_locks) || !self.passed_over.is_empty();
        self.rewind(changed);
        if self.passed_over_pace.is_due() {
            let passed_over = mem::take(&mut self.passed_over);
            self.rewind(passed_over);
            self.passed_over_pace.done();
        }
        self.describe_new_classes(link, skip_locked).await?;

        for pool in self.pools.0.values_mut() {
            let reads = pool.state.wanted_reads();
            if reads.is_empty() {
                continue;
            }
            for head in classes::read(link, &reads, ReadOptions { describe: false, skip_locked }).await? {
                head.passed_over.into_iter().for_each(|job| self.passed_over.add(head.class, job));
                pool.change().extend(head.class, head.items, head.more);
            }
        }
        Ok(())
    }

    fn rewind(&mut self, mut changed: ChangedClasses) {
        while let Some((class, from)) = changed.pop() {
            match self.pools.0.values_mut().find_map(|pool| pool.state.class_changed(class, from).then_some(pool)) {
                Some(pool) => pool.mark_changed(),
                None => self.undescribed.add(class, from),
            }
        }
    }

    async fn describe_new_classes(&mut self, link: &mut Link, skip_locked: bool) -> Result<()> {
        let new: Vec<_> = iter::from_fn(|| self.undescribed.pop()).take(DESCRIBED_AT_ONCE).collect();
        let Some(share) = MAX_PLACEMENTS.checked_div(new.len()) else { return Ok(()) };
        let count = share.max(2) as u32;
        let reads: Vec<_> = new.into_iter().map(|(class, from)| ClassRead { class, from, count }).collect();

        let describe = !reads.iter().all(|read| self.recent_specs.has(read.class));
        for head in classes::read(link, &reads, ReadOptions { describe, skip_locked }).await? {
            let Head { class, items, more, passed_over, description } = head;
            passed_over.into_iter().for_each(|job| self.passed_over.add(class, job));
            let description = description.or_else(|| self.recent_specs.describe(class)).filter(|_| !items.is_empty());
            let Some(Description { spec, home }) = description else { continue };
            self.recent_specs.keep(class, &spec);

            let pool = self.pool_of_queue.get(&spec.shape.queue).map_or(DEFAULT_POOL, String::as_str);
            let state = self.pools.named(pool).change();
            let sticky_key = spec.sticky_key.clone();
            state.put_class(class, spec);
            if let Some(sticky_key) = sticky_key {
                state.bind(&sticky_key, home);
            }
            state.extend(class, items, more);
        }
        Ok(())
    }
}
