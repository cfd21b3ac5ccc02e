//! Pauses, concurrency limits, rate limits and quotas. They count a gang as one job, and leave daemons out.

use std::collections::{BTreeMap, VecDeque};

use super::quota::{self, Quota};
use crate::placement::{
    Grant, Map, Micros, Name, PastGrant, QueueSettings,
    running::{Running, Terms},
};

/// A bound on how many jobs may start, whatever room there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Paused,
    Key {
        most: u32,
    },
    Queue {
        most: u32,
    },
    /// `until` is when the oldest start leaves the window.
    Rate {
        most: u32,
        until: Micros,
    },
    Quota(Quota),
}

/// The limits on a class, in the order in which they are explained, each with how many more jobs it lets start.
pub struct Headroom([Option<(Limit, u64)>; 5]);

impl Headroom {
    pub fn jobs(&self) -> u64 {
        self.0.iter().flatten().map(|&(_, jobs)| jobs).min().unwrap_or(u64::MAX)
    }

    /// The quota that is reached, if any is.
    pub fn quota(&self) -> Option<Limit> {
        self.reached().find(|limit| matches!(limit, Limit::Quota(_)))
    }

    pub fn reached(&self) -> impl Iterator<Item = Limit> {
        self.0.iter().flatten().filter(|(_, jobs)| *jobs == 0).map(|&(limit, _)| limit)
    }
}

#[derive(Debug, Default)]
pub struct Limits {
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
    /// Applies every limit. Placing, explaining and provisioning all ask here.
    pub fn headroom(
        &mut self,
        terms: &Terms,
        members: u32,
        key_limit: u32,
        queue: &QueueSettings,
        running: &Running,
        now: Micros,
    ) -> Headroom {
        let (account, running) = (running.ledger().and_then(|ledger| ledger.account(&terms.queue)), running.counts());
        let left = |most: u32, used: u64| u64::from(most).saturating_sub(used);
        let of_key = |key: &Name| (Limit::Key { most: key_limit }, left(key_limit, running.with_key(key)));
        Headroom([
            queue.paused.then_some((Limit::Paused, 0)),
            terms.concurrency_key.as_ref().map(of_key),
            queue.concurrency_limit.map(|most| (Limit::Queue { most }, left(most, running.in_queue(&terms.queue)))),
            queue.rate_limit.map(|most| {
                let (starts, oldest) = self.recent_starts(&terms.queue, queue.rate_period, now);
                // A job that has held room must not find its start given to another.
                let starts = starts + account.map_or(0, |account| account.anticipated);
                (Limit::Rate { most, until: oldest.saturating_add(queue.rate_period) }, left(most, starts))
            }),
            account.and_then(|account| {
                let bounds = quota::bounds(terms, members, account);
                bounds.map(|bound| (Limit::Quota(bound.quota), bound.jobs())).min_by_key(|&(_, jobs)| jobs)
            }),
        ])
    }

    /// How many jobs of a queue started or were planned within the period, and when the first of them did.
    fn recent_starts(&mut self, queue: &str, period: Micros, now: Micros) -> (u64, Micros) {
        let planned = u64::from(self.planned.get(queue).copied().unwrap_or(0));
        let Some(window) = self.windows.get_mut(queue) else { return (planned, now) };
        while let Some((_, count)) = window.starts.pop_front_if(|(at, _)| at.saturating_add(period) <= now) {
            window.total -= u64::from(count);
        }
        (planned + window.total, window.starts.front().map_or(now, |&(at, _)| at))
    }

    /// Counts a planned start against its queue's rate limit, if it has one.
    pub fn plan_start(&mut self, terms: &Terms, queue: &QueueSettings) {
        if queue.rate_limit.is_some() {
            *self.planned.entry(terms.queue.clone()).or_default() += 1;
        }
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
