//! How long a worker has gone without a job.

use std::time::Duration;

use tokio::time::Instant;

use crate::store::provision::Life;

#[derive(Debug, Default)]
pub(super) struct Idleness {
    since: Option<Instant>,
    last_assignment: Option<i64>,
    last_daemon_job: Option<i64>,
}

impl Idleness {
    /// `is_needed` says that a waiting job counts on this worker.
    pub(super) fn observe(&mut self, life: Option<&Life>, is_needed: bool, now: Instant) -> Option<Duration> {
        let worked = life.is_some_and(|life| self.took_job(life) || life.holds_job);
        self.since = if worked || is_needed { None } else { self.since.or(Some(now)) };
        self.since.map(|since| now - since)
    }

    /// A short job comes and goes between two looks. So does a daemon that keeps failing, which must not count.
    fn took_job(&mut self, life: &Life) -> bool {
        let took_job = life.last_assignment != self.last_assignment && life.last_daemon_job == self.last_daemon_job;
        (self.last_assignment, self.last_daemon_job) = (life.last_assignment, life.last_daemon_job);
        took_job
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_between_two_looks_ends_the_idleness_and_a_daemons_restart_does_not() {
        let (mut idleness, start) = (Idleness::default(), Instant::now());
        let mut idle_at = |second, last_assignment, last_daemon_job| {
            let life = Life {
                id: uuid::Uuid::nil().into(),
                registered_ago: 0.0,
                ended_ago: None,
                holds_job: false,
                runs_daemon: false,
                last_assignment,
                last_daemon_job,
            };
            idleness.observe(Some(&life), false, start + Duration::from_secs(second)).map(|idle| idle.as_secs())
        };
        assert_eq!(idle_at(0, None, None), Some(0));
        assert_eq!(idle_at(5, Some(1), Some(1)), Some(5));
        assert_eq!(idle_at(6, Some(2), Some(1)), None);
        assert_eq!(idle_at(7, Some(2), Some(1)), Some(0));
    }
}
