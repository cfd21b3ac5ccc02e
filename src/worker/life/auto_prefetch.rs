//! Tells the database how the worker's jobs go, so that it sizes the extra slots, and hands back what waits too long.

use std::{convert::Infallible, time::Duration};

use tokio::time::{Instant, sleep};

use super::Life;
use crate::{
    store::worker::prefetch::{self, Adjustment},
    worker::{backoff::Backoff, settings::Prefetch},
};

/// Short, since a worker often starts beside a backlog.
const FIRST_PERIOD: Duration = Duration::from_millis(40);
/// While there is nothing to tell the database, which otherwise names the period.
const IDLE_PERIOD: Duration = Duration::from_millis(100);

pub(super) async fn run(life: &Life<'_>) -> Infallible {
    if life.settings.prefetch != Prefetch::Auto {
        return std::future::pending().await;
    }
    let (mut backoff, mut extra_slots, mut period) = (Backoff::default(), 0, FIRST_PERIOD);
    let mut since = Instant::now();
    loop {
        sleep(std::mem::replace(&mut period, IDLE_PERIOD)).await;
        let (pace, elapsed) = (life.held().take_pace(), std::mem::replace(&mut since, Instant::now()).elapsed());
        if extra_slots == 0 && pace.finished == 0 && pace.longest_wait.is_none() {
            continue;
        }
        match life.links.with(async |link| prefetch::adjust(link, life.id, elapsed, &pace).await).await {
            Ok(Adjustment { slots, hand_back, next_in }) => {
                backoff.succeeded("adjust the prefetch");
                (extra_slots, period) = (slots, next_in);
                if hand_back {
                    life.held().hand_back_prefetched();
                }
            }
            Err(error) => {
                // The call may have committed, so the next is made even if nothing finishes.
                extra_slots = extra_slots.max(1);
                backoff.failed("adjust the prefetch", &error, IDLE_PERIOD * 5).await;
            }
        }
    }
}
