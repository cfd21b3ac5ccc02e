//! Keeps a fleet whose workers fail from starting them in a storm.

use std::time::Duration;

use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// So many failures in a row are more than bad luck.
pub(super) const FAILURES_TO_REPORT: u32 = 3;

/// After a failure, workers are tried one at a time, with a pause that doubles, until one of them lasts.
#[derive(Debug, Default)]
pub(super) struct Backoff {
    failures: u32,
    paused_until: Option<Instant>,
    on_trial: Option<String>,
    latest_cause: String,
}

impl Backoff {
    /// How many of the `wanted` workers may start now.
    pub(super) fn allows(&self, wanted: u32, now: Instant) -> u32 {
        match self.paused_until {
            None => wanted,
            Some(until) if now < until || self.on_trial.is_some() => 0,
            Some(_) => wanted.min(1),
        }
    }

    pub(super) fn started(&mut self, worker: &str) {
        self.on_trial = self.paused_until.map(|_| worker.to_owned());
    }

    pub(super) fn on_trial(&self) -> Option<&str> {
        self.on_trial.as_deref()
    }

    /// Workers that started together and fail together count as one failure.
    pub(super) fn failed(&mut self, worker: &str, cause: String, now: Instant) {
        self.latest_cause = cause;
        if self.failures == 0 || self.on_trial.take_if(|name| name == worker).is_some() {
            let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.failures)).min(LONGEST_PAUSE);
            self.paused_until = Some(now + pause);
            self.failures = self.failures.saturating_add(1);
        }
    }

    pub(super) fn lasting_failure(&self) -> Option<&str> {
        (self.failures >= FAILURES_TO_REPORT).then_some(&self.latest_cause)
    }

    /// The worker on trial has gone, and has shown nothing either way.
    pub(super) fn abandon_trial(&mut self) {
        self.on_trial = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_retried_one_at_a_time_with_a_pause_that_doubles_up_to_a_cap() {
        let (mut backoff, mut now) = (Backoff::default(), Instant::now());
        assert_eq!(backoff.allows(9, now), 9);
        for worker in ["a", "b", "c"] {
            backoff.failed(worker, String::new(), now);
        }
        for seconds in [1, 2, 4, 8, 16, 32, 64].into_iter().chain([120; 99]) {
            now += Duration::from_secs(seconds);
            assert_eq!(backoff.allows(9, now - Duration::from_millis(1)), 0);
            assert_eq!(backoff.allows(9, now), 1);
            backoff.started("next");
            assert_eq!(backoff.allows(9, now), 0);
            backoff.failed("next", String::new(), now);
        }
    }
}
