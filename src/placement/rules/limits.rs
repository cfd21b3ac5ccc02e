//! Concurrency limits and rate limits. They count jobs, a gang as one, and leave daemons out.

use std::collections::{BTreeMap, VecDeque};

use crate::placement::{Grant, Map, Micros, Name, PastGrant, QueueSettings, ledger::Footprint};

/// A limit that has been reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    Key {
        key: Name,
        limit: u32,
    },
    Queue {
        limit: u32,
    },
    /// `until` is when the oldest start leaves the window.
    Rate {
        limit: u32,
        until: Micros,
    },
}

#[derive(Debug, Default)]
pub struct Limits {
    running_by_queue: Map<Name, u32>,
    running_by_key: Map<Name, u32>,
    windows: Map<Name, Window>,
    /// The starts of the plan in hand, in rate-limited queues.
    planned: BTreeMap<Name, u32>,
}

/// The recent starts of one queue.
#[derive(Debug, Default)]
struct Window {
    starts: VecDeque<(Micros, u32)>,
    total: u64,
}

impl Limits {
    pub fn key_limit(&self, footprint: &Footprint, limit: u32) -> Option<Limit> {
        let key = footprint.concurrency_key.as_ref()?;
        (self.running_by_key.get(key).unwrap_or(&0) >= &limit).then(|| Limit::Key { key: key.clone(), limit })
    }

    pub fn queue_limit(&self, queue: &str, settings: &QueueSettings) -> Option<Limit> {
        let limit = settings.concurrency_limit?;
        (self.running_by_queue.get(queue).unwrap_or(&0) >= &limit).then_some(Limit::Queue { limit })
    }

    pub fn rate_limit(&mut self, queue: &str, settings: &QueueSettings, now: Micros) -> Option<Limit> {
        let limit = settings.rate_limit?;
        let mut starts = u64::from(self.planned.get(queue).copied().unwrap_or(0));
        let mut oldest = now;
        if let Some(window) = self.windows.get_mut(queue) {
            while let Some((_, count)) =
                window.starts.pop_front_if(|(at, _)| at.saturating_add(settings.rate_period) <= now)
            {
                window.total -= u64::from(count);
            }
            starts += window.total;
            oldest = window.starts.front().map_or(now, |&(at, _)| at);
        }
        (starts >= limit.into()).then(|| Limit::Rate { limit, until: oldest.saturating_add(settings.rate_period) })
    }

    /// Counts a job as running.
    pub fn start(&mut self, footprint: &Footprint) {
        count_up(&mut self.running_by_queue, &footprint.queue);
        if let Some(key) = &footprint.concurrency_key {
            count_up(&mut self.running_by_key, key);
        }
    }

    /// Counts a job as no longer running.
    pub fn finish(&mut self, footprint: &Footprint) {
        count_down(&mut self.running_by_queue, &footprint.queue);
        if let Some(key) = &footprint.concurrency_key {
            count_down(&mut self.running_by_key, key);
        }
    }

    /// Counts a planned start against a queue's rate limit.
    pub fn grant(&mut self, queue: &Name) {
        *self.planned.entry(queue.clone()).or_default() += 1;
    }

    pub fn grants(&self) -> Vec<Grant> {
        self.planned.iter().map(|(queue, &count)| Grant { queue: queue.to_string(), count }).collect()
    }

    /// Dates the planned starts.
    pub fn keep(&mut self, at: Micros) {
        for (queue, count) in std::mem::take(&mut self.planned) {
            self.record(queue, at, count);
        }
    }

    pub fn undo(&mut self) {
        self.planned.clear();
    }

    /// Replaces the recent starts, and returns the queues that had any.
    pub fn remember(&mut self, grants: &[PastGrant]) -> Vec<Name> {
        let queues = self.windows.drain().map(|(queue, _)| queue).collect();
        for grant in grants {
            self.record(grant.queue.as_str().into(), grant.at, grant.count);
        }
        queues
    }

    fn record(&mut self, queue: Name, at: Micros, count: u32) {
        let window = self.windows.entry(queue).or_default();
        window.starts.push_back((at, count));
        window.total += u64::from(count);
    }
}

fn count_up(counts: &mut Map<Name, u32>, name: &Name) {
    if let Some(count) = counts.get_mut(name) {
        *count += 1;
    } else {
        counts.insert(name.clone(), 1);
    }
}

fn count_down(counts: &mut Map<Name, u32>, name: &Name) {
    match counts.get_mut(name) {
        Some(count @ 2..) => *count -= 1,
        _ => _ = counts.remove(name),
    }
}
