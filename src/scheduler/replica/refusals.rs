//! The pools whose plans the database keeps refusing. A few refusals are usual, and are no error.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

use crate::store::scheduler::{commit::Refusal, replicas::RefusedRounds};

const TIME_TO_REPORT: Duration = Duration::from_secs(5);
/// A replica that was frozen between two refusals has learnt nothing meanwhile.
const REFUSALS_TO_REPORT: u32 = 3;

#[derive(Default)]
pub(crate) struct Refusals(Mutex<BTreeMap<String, Streak>>);

struct Streak {
    began_at: Instant,
    lasted: Duration,
    refusals: u32,
    latest_cause: Refusal,
}

impl Refusals {
    pub(crate) fn note(&self, pool: &str, cause: Refusal, now: Instant) {
        let mut streaks = self.streaks();
        let (began_at, before) = streaks.get(pool).map_or((now, 0), |streak| (streak.began_at, streak.refusals));
        let streak =
            Streak { began_at, lasted: now - began_at, refusals: before.saturating_add(1), latest_cause: cause };
        streaks.insert(pool.to_owned(), streak);
    }

    pub(crate) fn keep_only(&self, pools: &[String]) {
        self.streaks().retain(|pool, _| pools.contains(pool));
    }

    pub(crate) fn lasting(&self) -> Vec<RefusedRounds> {
        let report = |(pool, streak): (&String, &Streak)| {
            let lasts = streak.lasted >= TIME_TO_REPORT && streak.refusals >= REFUSALS_TO_REPORT;
            lasts.then(|| RefusedRounds {
                pool: pool.clone(),
                seconds: streak.lasted.as_secs(),
                cause: streak.latest_cause,
            })
        };
        self.streaks().iter().filter_map(report).collect()
    }

    fn streaks(&self) -> MutexGuard<'_, BTreeMap<String, Streak>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_refusals_that_are_many_and_last_are_reported() {
        let (refusals, start) = (Refusals::default(), Instant::now());
        for (pool, seconds) in [("brief", &[0, 1, 2, 3][..]), ("frozen", &[0, 60]), ("stuck", &[0, 1, 5])] {
            seconds.iter().for_each(|&after| refusals.note(pool, Refusal::Stale, start + Duration::from_secs(after)));
        }
        assert_eq!(Vec::from_iter(refusals.lasting().into_iter().map(|refused| refused.pool)), ["stuck"]);
        refusals.keep_only(&["brief".to_owned()]);
        assert!(refusals.lasting().is_empty());
    }
}
