//! One life of a worker: from a registration until it is evicted, replaced or shut down.

use std::{sync::Arc, time::Duration};

use sqlx::PgPool;
use tokio::{
    runtime::Handle,
    select,
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    context::{Database, Host},
    hand::Hand,
    heartbeat::Heartbeat,
    links::Links,
    receiver::Receiver,
    reporter::Reporter,
    runner::Runners,
    settings::Settings,
};
use crate::{
    Error, Result, WorkerId,
    store::{
        link::Link,
        listener::{Listener, Wake},
        worker::registration,
    },
};

/// How long a handler has to clean up when the grace period of a shutdown is over.
const LAST_CALL: Duration = Duration::from_secs(2);
/// An aborted handler ends at its next `await`. One that blocks its thread is left behind after this.
const ABORT_WITHIN: Duration = Duration::from_millis(250);
/// The limit on each of the last calls to a database that may be down.
const FAREWELL_WITHIN: Duration = Duration::from_secs(2);

pub(super) struct Life<'a> {
    pub id: WorkerId,
    pub settings: &'a Settings,
    pub pool: &'a PgPool,
    pub links: Links,
    pub runners: Arc<Runners>,
    pub receive_now: Notify,
    pub beat_now: Notify,
    shutdown: &'a CancellationToken,
    offline: CancellationToken,
}

impl<'a> Life<'a> {
    pub(super) fn new(
        id: WorkerId,
        settings: &'a Settings,
        pool: &'a PgPool,
        runtime: &Handle,
        shutdown: &'a CancellationToken,
    ) -> Self {
        let database = Database::Real { pool: pool.clone(), statements: settings.statements() };
        let host = Host { id, name: settings.registration.name.clone(), shutdown: shutdown.clone(), database };
        let runners = Arc::new(Runners {
            hand: Hand::new(host, settings.slots as usize),
            handlers: settings.handlers.clone(),
            runtime: runtime.clone(),
            grace_period: settings.grace_period,
            abort: CancellationToken::new(),
        });
        let links = Links::new(pool, settings.statements());
        let (receive_now, beat_now, offline) = Default::default();
        Self { id, settings, pool, links, runners, receive_now, beat_now, shutdown, offline }
    }

    pub(super) fn hand(&self) -> &Hand {
        &self.runners.hand
    }

    /// Returns `Ok` after an eviction or a shutdown.
    pub(super) async fn run(&self, link: &mut Link) -> Result<()> {
        let mut ending = Ok(());
        let stay_online = async {
            ending = select! {
                biased;
                ending = Heartbeat::new(self, link).run_until_evicted() => ending,
                error = Receiver::new(self).run() => Err(error),
            };
            self.offline.cancel();
            std::future::pending().await
        };
        select! {
            biased;
            () = stay_online => {}
            () = self.listen() => {}
            _ = Reporter::new(self).run() => {}
            () = self.wind_down() => {}
        }
        if !self.offline.is_cancelled() {
            self.leave().await;
        }
        ending
    }

    async fn listen(&self) {
        if self.settings.poll_only {
            return std::future::pending().await;
        }
        loop {
            // It goes with the other connections: on a demoted server it would hear nothing, and never fail.
            let resets = self.links.resets();
            let mut listener = Listener::new(self.pool, format!("slotwise_{}", self.id));
            while resets == self.links.resets() {
                self.pass_on(listener.wait(Duration::from_secs(1)).await);
            }
        }
    }

    fn pass_on(&self, wake: Wake) {
        let (stops, assignments) = match wake {
            Wake::Notified(news) => (news.iter().any(|news| news == "stop"), news.iter().any(|news| news != "stop")),
            Wake::Gap => (true, true),
            Wake::TimedOut => (false, false),
        };
        if stops {
            self.beat_now.notify_one();
        }
        if assignments {
            self.receive_now.notify_one();
        }
    }

    /// Waits for a reason to end, and then until the hand is as empty as it will get.
    async fn wind_down(&self) {
        let hand = self.hand();
        let finish = async {
            self.shutdown.cancelled().await;
            hand.close();
            hand.handlers_ended().await;
            hand.reports_answered().await;
        };
        let grace_period = async {
            self.shutdown.cancelled().await;
            sleep(self.settings.grace_period).await;
            hand.stop_all();
            sleep(LAST_CALL).await;
        };
        // With no limit of its own: a next life must not use the slots and devices that a handler still has.
        let go_offline = async {
            self.offline.cancelled().await;
            hand.close();
            hand.stop_all();
            hand.handlers_ended().await;
        };
        select! {
            biased;
            () = self.settings.force.cancelled() => {}
            () = finish => {}
            () = grace_period => {}
            () = go_offline => {}
        }
        hand.close();
        hand.stop_all();
        self.runners.abort.cancel();
        let _ = timeout(ABORT_WITHIN, hand.handlers_ended()).await;
        if timeout(FAREWELL_WITHIN, hand.reports_answered()).await.is_err() {
            tracing::warn!("leaving with reports that the database has not answered; their jobs may run again");
        }
    }

    async fn leave(&self) {
        let leave = async {
            match self.links.with(async |link| registration::deregister(link, self.id).await).await {
                // The connection may have broken long ago, unnoticed.
                Err(_) => {
                    registration::deregister(&mut Link::new(self.pool, self.settings.statements()), self.id).await
                }
                left => left,
            }
        };
        match timeout(FAREWELL_WITHIN, leave).await.unwrap_or_else(|_| Err(Error::no_answer(FAREWELL_WITHIN))) {
            Ok(()) => tracing::info!("deregistered"),
            Err(error) => tracing::warn!(%error, "cannot deregister; the worker will be evicted instead"),
        }
    }
}
