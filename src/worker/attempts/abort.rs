//! How long an attempt that was told to stop may go on.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(crate) struct Abort {
    /// Counted from the stop.
    pub after: Duration,
    /// Ends that time for every attempt.
    pub now: CancellationToken,
}

impl Abort {
    /// Call it as the attempt is told to stop.
    pub(crate) async fn is_due(&self) {
        let _ = tokio::time::timeout(self.after, self.now.cancelled()).await;
    }
}
