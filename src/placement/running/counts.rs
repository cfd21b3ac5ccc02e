//! How many jobs run, by all that a limit can name.

use super::terms::Terms;
use crate::placement::{Map, Name};

#[derive(Debug, Default)]
pub struct JobCounts {
    by_queue: Map<Name, u64>,
    by_key: Map<Name, u64>,
}

impl JobCounts {
    pub fn in_queue(&self, queue: &str) -> u64 {
        self.by_queue.get(queue).copied().unwrap_or(0)
    }

    pub fn with_key(&self, concurrency_key: &str) -> u64 {
        self.by_key.get(concurrency_key).copied().unwrap_or(0)
    }

    /// Counts so many more jobs, or fewer if `jobs` is negative.
    pub fn add(&mut self, terms: &Terms, jobs: i64) {
        add(&mut self.by_queue, &terms.queue, jobs);
        if let Some(key) = &terms.concurrency_key {
            add(&mut self.by_key, key, jobs);
        }
    }
}

fn add(counts: &mut Map<Name, u64>, name: &Name, jobs: i64) {
    match counts.get_mut(name) {
        Some(count) if count.saturating_add_signed(jobs) == 0 => _ = counts.remove(name),
        Some(count) => *count = count.saturating_add_signed(jobs),
        None => counts.extend(u64::try_from(jobs).ok().map(|jobs| (name.clone(), jobs))),
    }
}
