//! How `slotwise run` ends: as its job did, or at a signal.

use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use tokio::{select, time::sleep};

use crate::{
    JobState,
    cli::{
        failure::{INTERRUPTED, TIMED_OUT},
        output::note,
        signals::Shutdown,
    },
    client::watch::Standing,
    job::Outcome,
};

// Beside those of timeout(1), which few commands use themselves.
const EXPIRED: u8 = 122;
const LOST: u8 = 123;
pub(super) const OWN_ERROR: u8 = 125;
const NO_STATUS: u8 = 126;

/// Two signals can come together, as from timeout(1), and the job should be cancelled all the same.
const TIME_TO_CANCEL: Duration = Duration::from_secs(1);

/// For a job that has ended.
pub(super) fn status_of(job: &Standing) -> u8 {
    match (&job.state, &job.outcome) {
        (JobState::Completed, _) => 0,
        (JobState::Cancelled, _) => INTERRUPTED,
        (JobState::Expired, _) => EXPIRED,
        (_, Some(Outcome::TimedOut)) => TIMED_OUT,
        (_, Some(Outcome::Lost)) => LOST,
        _ => {
            job.exit_status.and_then(|status| status.try_into().ok()).filter(|&status| status != 0).unwrap_or(NO_STATUS)
        }
    }
}

/// As a shell does, `run` says why a program could not be started, and nothing about one that failed by itself.
pub(super) fn has_spoken_for_itself(job: &Standing) -> bool {
    job.outcome == Some(Outcome::Failed) && !matches!(status_of(job), 126 | 127)
}

/// Cancels `what`, and returns at the second signal, with what is left behind.
pub(super) async fn cancel_and_linger(
    what: &str,
    cancel: impl Future<Output = crate::Result<()>>,
    remedy: &str,
    shutdown: &Shutdown,
) -> Result<String> {
    note(&format!("Cancelling {what}; signal again to leave without waiting for its end."));
    select! {
        cancelled = cancel => cancelled?,
        () = shutdown.forced.cancelled().then(|()| sleep(TIME_TO_CANCEL)) => {
            return Ok(format!("{what} may not be cancelled yet; to make sure, {remedy}"));
        }
    }
    shutdown.forced.cancelled().await;
    Ok(format!("left before {what} had ended; it has been told to stop"))
}
