//! What this replica has seen happen.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use foldhash::fast::FixedState;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::ConstGauge, histogram::Histogram},
    registry::Registry,
};

use super::labels::{Label, Names};
use crate::{scheduler::Observer, views::Outcome};

const ROUND_SECONDS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0];
const WAIT_SECONDS: [f64; 14] =
    [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0, 900.0, 3600.0, 21600.0];

/// A replica checks in twice a second, so one that has not for this long is hanging.
const SILENCE: Duration = Duration::from_secs(5);

pub(super) struct Activity {
    names: Arc<Names>,
    reached_database: Mutex<Option<Instant>>,
    rounds: Family<[Label; 1], Histogram>,
    waits: Family<[Label; 1], Histogram>,
    attempts: Family<[Label; 1], Counter>,
    failures: Family<[Label; 3], Counter>,
    preemptions: Family<[Label; 1], Counter>,
}

impl Activity {
    pub(super) fn new(names: Arc<Names>) -> Self {
        let activity = Self {
            names,
            reached_database: Mutex::default(),
            rounds: Family::new_with_constructor(|| Histogram::new(ROUND_SECONDS)),
            waits: Family::new_with_constructor(|| Histogram::new(WAIT_SECONDS)),
            attempts: Family::default(),
            failures: Family::default(),
            preemptions: Family::default(),
        };
        // A counter that starts at zero shows its first increase.
        Outcome::WORDS.iter().for_each(|outcome| activity.outcomes(outcome, 0));
        activity
    }

    pub(super) fn reaches_database(&self) -> bool {
        self.reached_database.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < SILENCE)
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        let up = ConstGauge::new(i64::from(self.reaches_database()));
        registry.register("database_up", "Whether this replica reaches the database", up);
        registry.register("attempts", "Attempts that ended, on any worker", self.attempts.clone());
        registry.register("failed_attempts", "Attempts that failed, timed out or were lost", self.failures.clone());
        registry.register("preemptions", "Attempts that ended to make room for another job", self.preemptions.clone());
        registry.register("round_seconds", "Time to plan and commit a round of this replica", self.rounds.clone());
        registry.register("wait_seconds", "Time from ready to placed by this replica", self.waits.clone());
    }
}

impl Observer for Activity {
    fn reached_database(&self, reached: bool) {
        *self.reached_database.lock().unwrap_or_else(PoisonError::into_inner) = reached.then(Instant::now);
    }

    fn round(&self, pool: &str, took: Duration, waits: &mut dyn Iterator<Item = (&str, Duration)>) {
        self.rounds.get_or_create(&[self.names.pools.label(pool)]).observe(took.as_secs_f64());

        // A round places thousands of jobs from a few queues, so each queue's series is looked up once.
        let mut by_queue = HashMap::with_hasher(FixedState::default());
        for (queue, waited) in waits {
            let look_up = || self.waits.get_or_create_owned(&[self.names.queues.label(queue)]);
            by_queue.entry(queue).or_insert_with(look_up).observe(waited.as_secs_f64());
        }
    }

    fn outcomes(&self, outcome: &str, count: u64) {
        self.attempts.get_or_create(&[("outcome", outcome.into())]).inc_by(count);
    }

    fn failures(&self, queue: &str, kind: &str, outcome: &str, count: u64) {
        let [queue, kind] = self.names.queue_and_kind(queue, kind);
        self.failures.get_or_create(&[queue, kind, ("outcome", outcome.into())]).inc_by(count);
    }

    fn preemptions(&self, queue: &str, count: u64) {
        self.preemptions.get_or_create(&[self.names.queues.label(queue)]).inc_by(count);
    }
}
