//! The rules of quotas and guarantees.

use std::{cmp::Reverse, collections::BTreeMap};

use super::units;
use crate::{
    ids::JobId,
    placement::{tests::harness::database::Database, *},
};

/// A job as a whole, which runs or is taken to.
#[derive(Clone, Debug)]
pub struct Whole {
    pub id: JobId,
    pub queue: String,
    pub tenant: Option<String>,
    pub priority: i32,
    pub preemptible: bool,
    pub start: (Micros, i64),
    pub stopping: bool,
    /// With [`units::ONE`] for 1.
    amounts: BTreeMap<String, i128>,
    memory_of_units: BTreeMap<String, i128>,
}

impl Whole {
    pub fn waiting(id: JobId, spec: &ClassSpec, database: &Database) -> Self {
        let mut job = Self {
            id,
            queue: spec.shape.queue.clone(),
            tenant: spec.tenant.clone(),
            priority: spec.priority,
            preemptible: spec.preemptible.unwrap_or(database.settings.queue(&spec.shape.queue).preemptible),
            start: (Micros::MAX, i64::MAX),
            stopping: false,
            amounts: BTreeMap::new(),
            memory_of_units: BTreeMap::new(),
        };
        (0..spec.shape.members())
            .for_each(|_| job.add_member(spec.shape.slots, &spec.shape.resources, &spec.shape.unit_memory));
        job
    }

    pub fn running(database: &Database) -> Vec<Self> {
        let mut jobs = BTreeMap::new();
        for held in database.holdings.iter().filter(|held| held.daemon.is_none()) {
            let job = jobs.entry(held.job).or_insert_with(|| Self {
                amounts: BTreeMap::new(),
                memory_of_units: BTreeMap::new(),
                start: (held.started_at, held.assignment.into()),
                ..Self::waiting(held.job, &database.started[&held.job].spec, database)
            });
            job.stopping |= held.stopping;
            job.add_member(held.slots, &held.resources, &held.unit_memory);
        }
        jobs.into_values().collect()
    }

    fn add_member(&mut self, slots: u32, resources: &Resources, unit_memory: &Resources) {
        let mut amounts = BTreeMap::from([("slots".to_owned(), i128::from(slots) * units::ONE)]);
        amounts.extend(resources.iter().map(|(name, amount)| (name.clone(), amount.0 * units::ONE / 1000)));
        for (device, &size) in unit_memory.iter().filter(|(_, size)| **size != units::NO_UNIT) {
            let amount = amounts.entry(device.clone()).or_default();
            *amount = units::share(resources, device, Some(size)).max(*amount);
            *self.memory_of_units.entry(format!("{device}.memory")).or_default() +=
                amounts[&format!("{device}.memory")];
        }
        amounts.into_iter().for_each(|(name, amount)| *self.amounts.entry(name).or_default() += amount);
    }

    /// What counts for fairness.
    pub fn usage(&self, name: &str) -> i128 {
        self.amount(name) - self.memory_of_units.get(name).copied().unwrap_or(0)
    }

    pub fn amount(&self, name: &str) -> i128 {
        self.amounts.get(name).copied().unwrap_or(0)
    }

    pub fn asks_for_any(&self, named: &Amounts) -> bool {
        named.iter().any(|(measure, _)| self.amount(&measure.name()) > 0)
    }

    /// Whether, with those others of its queue that count, it passes a named amount that it asks for.
    fn passes(&self, named: &Amounts, others: &[Self], counts: impl Fn(&Self) -> bool) -> bool {
        named.iter().any(|(measure, most)| {
            let name = measure.name();
            let others =
                others.iter().filter(|other| other.id != self.id && other.queue == self.queue && counts(other));
            self.amount(&name) > 0
                && self.amount(&name) + others.map(|it| it.amount(&name)).sum::<i128>() > most.0 * units::ONE / 1000
        })
    }

    pub fn passes_a_quota(&self, others: &[Self], database: &Database) -> bool {
        let queue = database.settings.queue(&self.queue);
        self.passes(&queue.max_resources, others, |_| true)
            || self.passes(&queue.tenant_max_resources, others, |other| other.tenant == self.tenant)
            || !self.preemptible && self.passes(&queue.guarantee, others, |other| !other.preemptible && !other.stopping)
    }

    /// For a job that waits.
    fn is_within(&self, others: &[Self], database: &Database) -> bool {
        let guarantee = database.settings.queue(&self.queue).guarantee;
        self.asks_for_any(&guarantee) && !self.passes(&guarantee, others, |other| !other.stopping)
    }

    /// Whether a job that waits is within its guarantee on any unit that it could get.
    pub fn is_within_anywhere(id: JobId, spec: &ClassSpec, others: &[Self], database: &Database) -> bool {
        Self::in_all_ways(id, spec, database).iter().all(|job| job.is_within(others, database))
    }

    /// A job that waits, once for each size of unit that quotas may count it by.
    pub fn in_all_ways(id: JobId, spec: &ClassSpec, database: &Database) -> Vec<Self> {
        let ways = units::ways(&spec.shape, database).into_iter();
        ways.map(|shape| Self::waiting(id, &ClassSpec { shape, ..spec.clone() }, database)).collect()
    }

    /// Once it is ranked among the others.
    pub fn borrows(&self, others: &[Self], database: &Database) -> bool {
        let guarantee = database.settings.queue(&self.queue).guarantee;
        let mut ranked: Vec<_> = others
            .iter()
            .filter(|it| it.id != self.id && it.queue == self.queue && !it.stopping)
            .chain([self])
            .collect();
        ranked.sort_by_key(|job| (job.preemptible, Reverse(job.priority), job.start));
        let mut within = Vec::new();
        for job in ranked {
            if job.asks_for_any(&guarantee) && !job.passes(&guarantee, &within, |_| true) {
                within.push(job.clone());
            }
        }
        within.iter().all(|job| job.id != self.id)
    }

    /// `is_within` is about this job, which waits.
    pub fn has_grounds(&self, is_within: bool, victim: &Self, others: &[Self], database: &Database) -> bool {
        let (borrows, is_own) = (victim.borrows(others, database), victim.queue == self.queue);
        let by_reclaim = is_within && borrows && !(is_own && victim.priority > self.priority);
        let by_priority = victim.priority < self.priority && (borrows || is_own && !self.borrows(others, database));
        by_reclaim || by_priority
    }

    pub fn may_be_stopped(&self, database: &Database) -> bool {
        let has_run = database.now - self.start.0;
        self.preemptible && !self.stopping && has_run >= database.settings.queue(&self.queue).min_runtime
    }
}
