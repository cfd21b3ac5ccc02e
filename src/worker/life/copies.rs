//! Keeps `endpoints` true through a failover and a shutdown.

use std::{convert::Infallible, time::Duration};

use super::Life;
use crate::{store::worker::readiness, worker::backoff::Backoff};

const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(super) fn repeat_readiness(life: &Life<'_>) {
    // What has been withdrawn must stay so.
    if life.shutdown.is_cancelled() {
        return;
    }
    for context in life.held().contexts_that_set_ready() {
        life.runners.runtime.spawn(context.repeat_readiness());
    }
}

/// The database knows which attempts are copies, and when to stop them.
pub(super) async fn withdraw_at_shutdown(life: &Life<'_>) -> Infallible {
    life.shutdown.cancelled().await;
    life.held().close();
    let mut backoff = Backoff::default();
    while life.held().runs_any() {
        match life.links.with(async |link| readiness::withdraw_copies(link, life.id).await).await {
            Ok(()) => break,
            Err(error) => backoff.failed("take copies out of endpoints", &error, LONGEST_PAUSE).await,
        }
    }
    std::future::pending().await
}
