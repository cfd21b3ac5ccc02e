//! The loop around the passes, and its end.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    Reach, Stop,
    backoff::FAILURES_TO_REPORT,
    fleet::{Fleet, PassError},
};
use crate::{Error, Result, store::provision::LEASE};

/// The limit on each of the last steps, since the database may be down and a worker may not die.
const FAREWELL_WITHIN: Duration = Duration::from_secs(3);
const REPORT_WITHIN: Duration = Duration::from_secs(2);

impl Fleet {
    pub(super) async fn run(mut self, shutdown: CancellationToken) -> Result<()> {
        let ending = self.keep(&shutdown).await;
        let stopped = if self.backend.reach() == Reach::Own { self.stop_own_workers().await } else { Vec::new() };
        // Only a courtesy: the next leader would find all of this out.
        let farewell = async {
            self.report(ending.as_ref().err().map(Error::to_string).as_deref()).await;
            for worker in &stopped {
                self.records.forget(worker, true).await?;
            }
            self.records.leave().await
        };
        let _ = timeout(FAREWELL_WITHIN, farewell).await;
        ending
    }

    async fn keep(&mut self, shutdown: &CancellationToken) -> Result<()> {
        let (mut last_complaint, mut failed_passes) = (None, 0_u32);
        while !shutdown.is_cancelled() {
            let started = Instant::now();
            let complaint = match self.reconcile().await {
                Ok(()) => None,
                Err(PassError::Database(error)) if !error.is_transient() => return Err(error),
                Err(PassError::Backend(failure)) if failure.is_permanent => {
                    return Err(Error::CannotProvision(failure.to_string()));
                }
                Err(trouble) => Some(trouble.to_string()),
            };
            if complaint.is_some() && complaint != last_complaint {
                tracing::warn!(error = complaint, "cannot tend the fleet; trying again");
            }
            // A look at a long backlog is costly, and so is asking a back end that is in trouble.
            let pause = self.policy.poll_interval.max(started.elapsed() * 2);
            let pause = if complaint.is_some() { pause.saturating_mul(4) } else { pause };
            failed_passes = if complaint.is_some() { failed_passes.saturating_add(1) } else { 0 };
            let failure = complaint.clone().filter(|_| failed_passes >= FAILURES_TO_REPORT).or(self.failure_to_start());
            // The lead must be renewed in time, however slow the database is.
            let _ = timeout(REPORT_WITHIN, self.report(failure.as_deref())).await;
            last_complaint = complaint;
            shutdown.run_until_cancelled(sleep(pause.min(LEASE / 2))).await;
        }
        Ok(())
    }

    /// Returns the names of those that have ended. A worker hands back, without charge, what it cannot finish in time.
    async fn stop_own_workers(&mut self) -> Vec<String> {
        let mut instances = self.backend.list().await.unwrap_or_default();
        let mut names: Vec<_> = instances.iter().map(|instance| instance.name.clone()).collect();
        let drain = async {
            for name in &names {
                self.records.set_drained(name, true).await?;
            }
            Ok::<_, Error>(())
        };
        let _ = timeout(FAREWELL_WITHIN, drain).await;

        for (how, patience) in [(Stop::Graceful, self.policy.stop_timeout), (Stop::Forced, FAREWELL_WITHIN)] {
            for instance in &instances {
                if let Err(failure) = self.backend.stop(&instance.name, how).await {
                    tracing::warn!(worker = instance.name, error = failure.to_string(), "cannot stop it");
                }
            }
            let told_at = Instant::now();
            while instances.iter().any(|instance| instance.ending.is_none()) && told_at.elapsed() < patience {
                sleep(Duration::from_millis(50)).await;
                instances = self.backend.list().await.unwrap_or(instances);
            }
        }
        names.retain(|name| !instances.iter().any(|instance| instance.name == *name && instance.ending.is_none()));
        names
    }
}
