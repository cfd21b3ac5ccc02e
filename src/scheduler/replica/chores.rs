//! Which of a replica's chores, its rounds and each of its sweeps, keep failing while the database answers.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::time::Instant;

use crate::{Error, store::scheduler::replicas::FailingChore};

/// An outage makes up to two: one as it begins, and one on a connection that it broke.
const FAILURES_TO_REPORT: u32 = 3;

#[derive(Default)]
pub(crate) struct Chores(Mutex<BTreeMap<&'static str, Streak>>);

/// The failures of a chore since it last succeeded.
struct Streak {
    began_at: Instant,
    failures: u32,
    /// The database has answered a check-in since the latest failure, so the next is not of the same outage.
    next_counts: bool,
    error: String,
}

impl Chores {
    pub(crate) fn failed(&self, chore: &'static str, error: &Error) {
        let mut streaks = self.streaks();
        let begin = || Streak { began_at: Instant::now(), failures: 0, next_counts: true, error: String::new() };
        let streak = streaks.entry(chore).or_insert_with(begin);
        streak.failures = streak.failures.saturating_add(std::mem::take(&mut streak.next_counts).into());
        streak.error = error.to_string();
    }

    pub(crate) fn succeeded(&self, chore: &'static str) {
        self.streaks().remove(chore);
    }

    pub(crate) fn database_answered(&self) {
        self.streaks().values_mut().for_each(|streak| streak.next_counts = true);
    }

    pub(crate) fn failing(&self) -> Vec<FailingChore> {
        let report = |(&chore, streak): (_, &Streak)| FailingChore {
            chore,
            seconds: streak.began_at.elapsed().as_secs(),
            error: streak.error.clone(),
        };
        self.streaks().iter().filter(|(_, streak)| streak.failures >= FAILURES_TO_REPORT).map(report).collect()
    }

    fn streaks(&self) -> MutexGuard<'_, BTreeMap<&'static str, Streak>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_counts_once_however_many_calls_it_fails() {
        let (chores, error) = (Chores::default(), Error::NotMigrated);
        (0..100).for_each(|_| chores.failed("due", &error));
        for reported in [0, 1] {
            chores.database_answered();
            chores.failed("due", &error);
            assert_eq!(chores.failing().len(), reported);
        }
        chores.succeeded("due");
        assert!(chores.failing().is_empty());
    }
}
