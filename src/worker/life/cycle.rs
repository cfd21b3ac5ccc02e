//! Runs one life of a worker, from its registration until it is evicted, taken over, replaced or shut down.

use std::time::Duration;

use tokio::{
    select,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Ending, Life, auto_prefetch, copies, heartbeat::Heartbeat, notifications, receiver::Receiver, reporter::Reporter,
};
use crate::{
    Error, Result,
    store::{link::Link, worker::registration},
    worker::{StopReason, recorder::shipper},
};

/// An aborted handler ends at its next `await`. One that blocks its thread is left behind after this.
const ABORT_WITHIN: Duration = Duration::from_millis(250);
/// A killed process may have much memory to give back.
const KILL_WITHIN: Duration = Duration::from_secs(3);
/// The limit on each of the last calls to a database that may be down.
const LAST_CALLS_WITHIN: Duration = Duration::from_secs(2);

pub(in crate::worker) async fn run(life: Life<'_>, link: &mut Link) -> Result<Ending> {
    let life = &life;
    let offline = CancellationToken::new();
    let mut ending = Ok(Ending::ShutDown);
    let stay_online = async {
        ending = select! {
            biased;
            ending = Heartbeat::new(life, link).run() => ending,
            error = Receiver::new(life).run() => Err(error),
            never = auto_prefetch::run(life) => match never {},
            never = copies::withdraw_at_shutdown(life) => match never {},
        };
        offline.cancel();
        std::future::pending().await
    };
    select! {
        biased;
        () = stay_online => {}
        () = notifications::listen(life) => {}
        _ = Reporter::new(life).run() => {}
        () = shipper::run(life) => {}
        () = wind_down(life, &offline) => {}
    }
    if !offline.is_cancelled() {
        leave(life).await;
    }
    ending
}

/// Waits for a reason to end, and then until the worker holds as little as it ever will.
async fn wind_down(life: &Life<'_>, offline: &CancellationToken) {
    let held = life.held();
    let finish = async {
        life.shutdown.cancelled().await;
        held.close();
        held.handlers_ended().await;
        held.reports_answered().await;
    };
    let grace_period = async {
        life.shutdown.cancelled().await;
        sleep(life.settings.grace_period).await;
        held.stop_all(StopReason::ShuttingDown);
        sleep(life.settings.time_to_stop_at_shutdown()).await;
    };
    // With no limit of its own: a next life must not use the slots and devices that a handler still has.
    let go_offline = async {
        offline.cancelled().await;
        held.close();
        held.stop_all(StopReason::Evicted);
        held.handlers_ended().await;
    };
    select! {
        biased;
        () = life.settings.force.cancelled() => {}
        () = finish => {}
        () = grace_period => {}
        () = go_offline => {}
    }
    held.close();
    held.stop_all(StopReason::ShuttingDown);
    life.runners.abort.cancel();
    let patience = if life.settings.handlers_abort_themselves { KILL_WITHIN } else { ABORT_WITHIN };
    let _ = timeout(patience, held.handlers_ended()).await;
    if timeout(LAST_CALLS_WITHIN, held.reports_answered()).await.is_err() {
        tracing::warn!("leaving with reports that the database has not answered; their jobs may run again");
    }
}

async fn leave(life: &Life<'_>) {
    let leave = async {
        match life.links.with(async |link| registration::deregister(link, life.id).await).await {
            // The connection may have broken long ago, unnoticed.
            Err(_) => registration::deregister(&mut Link::new(life.pool, life.settings.statements()), life.id).await,
            left => left,
        }
    };
    match timeout(LAST_CALLS_WITHIN, leave).await.unwrap_or_else(|_| Err(Error::no_answer(LAST_CALLS_WITHIN))) {
        Ok(()) => tracing::info!("deregistered"),
        Err(error) => tracing::warn!(%error, "cannot deregister; the worker will be evicted instead"),
    }
}
