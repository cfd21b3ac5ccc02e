//! Whether an attempt should stop, and why.

use tokio_util::sync::CancellationToken;

use super::Context;
use crate::StopReason;

impl Context {
    /// Whether the attempt should stop: it was cancelled or timed out, its gang broke, or the worker is leaving.
    ///
    /// Return an error then, since `Ok` still completes the job. The handler is aborted after the worker's
    /// [`kill_after`](crate::WorkerBuilder::kill_after).
    pub fn is_cancelled(&self) -> bool {
        self.0.stop.get().is_some_and(CancellationToken::is_cancelled)
    }

    /// Why the attempt [should stop](Self::is_cancelled), or `None` if it should not. The first reason stays.
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.is_cancelled().then(|| self.0.stop_reason.get().copied().unwrap_or(StopReason::Unknown))
    }

    /// Waits until the attempt [should stop](Self::is_cancelled).
    pub async fn cancelled(&self) {
        self.stop_token().cancelled().await;
    }

    /// A token that is cancelled when the attempt [should stop](Self::is_cancelled).
    pub fn cancellation_token(&self) -> CancellationToken {
        self.stop_token().child_token()
    }

    /// Waits until the worker begins to shut down, a grace period before it cancels the attempt.
    ///
    /// A handler that would not finish in time, such as a daemon's, can leave early with [`snooze`](Self::snooze). One
    /// that serves requests should wait until it is [cancelled](Self::cancelled), which allows for its `drain_delay`.
    pub async fn shutting_down(&self) {
        self.0.host.shutdown.cancelled().await;
    }

    #[cfg(feature = "cli")]
    pub(in crate::worker) fn is_shutting_down(&self) -> bool {
        self.0.host.shutdown.is_cancelled()
    }

    /// Waits until the attempt has been told to stop, and has had its time for that.
    pub(in crate::worker) async fn time_to_abort(&self) {
        self.cancelled().await;
        self.0.host.abort.is_due().await;
    }

    pub(in crate::worker) fn stop(&self, reason: StopReason) {
        self.0.stop_reason.get_or_init(|| reason);
        self.stop_token().cancel();
    }

    fn stop_token(&self) -> &CancellationToken {
        self.0.stop.get_or_init(CancellationToken::new)
    }
}
