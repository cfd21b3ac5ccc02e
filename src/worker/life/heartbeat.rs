//! Tells the database that the worker lives, and learns what it must stop.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::AssertUnwindSafe,
    time::Duration,
};

use super::{Ending, Life, copies};
use crate::{
    AssignmentId, Error, Result,
    store::{
        link::Link,
        worker::{
            heartbeat::{self, HeartbeatAnswer, LifeStatus},
            registration::Resources,
        },
    },
    worker::{StopReason, backoff::Backoff},
};

/// Stands in for `next_in` until the first answer.
const FIRST_INTERVAL: Duration = Duration::from_millis(500);
const SHORTEST_HEAD_START: Duration = Duration::from_millis(200);

/// A stream of stops shares its heartbeats.
const SHORTEST_GAP: Duration = Duration::from_millis(10);

pub(super) struct Heartbeat<'a> {
    life: &'a Life<'a>,
    link: &'a mut Link,
    interval: Duration,
    unknown_status: Option<String>,
    taken_over: bool,
    epoch: Option<i64>,
}

impl<'a> Heartbeat<'a> {
    pub(super) fn new(life: &'a Life<'a>, link: &'a mut Link) -> Self {
        Self { life, link, interval: FIRST_INTERVAL, unknown_status: None, taken_over: false, epoch: None }
    }

    /// Beats until the database ends this life, or meets an error that will not pass.
    pub(super) async fn run(mut self) -> Result<Ending> {
        let mut backoff = Backoff::default();
        loop {
            match self.beat().await {
                Ok(HeartbeatAnswer { status, stop, next_in, taken_over, epoch }) => {
                    backoff.succeeded("send a heartbeat");
                    if taken_over && !std::mem::replace(&mut self.taken_over, true) {
                        tracing::info!("taken over; this worker finishes its jobs and then exits");
                    }
                    match status {
                        LifeStatus::Active | LifeStatus::Draining => {}
                        LifeStatus::Evicted => return Ok(Ending::Evicted),
                        LifeStatus::Replaced if taken_over => return Ok(Ending::TakenOver),
                        LifeStatus::Replaced => {
                            return Err(Error::Replaced(self.life.settings.registration.name.clone()));
                        }
                        LifeStatus::Unknown(word) => self.complain_of(word),
                    }
                    if self.epoch.replace(epoch).is_some_and(|known| known != epoch) {
                        // The receiver then compares what the worker holds with what the database has.
                        self.life.links.reset();
                        copies::repeat_readiness(self.life);
                    }
                    if !stop.is_empty() {
                        self.stop(stop.into_iter().collect()).await;
                    }
                    let held = self.life.held();
                    held.release_reports(held.recorder().take_overdue(self.interval));
                    self.set_interval(next_in);
                    self.wait().await;
                }
                Err(error @ (Error::NotMigrated | Error::PermissionDenied(_) | Error::BehindPooler(_))) => {
                    return Err(error);
                }
                Err(error) => {
                    self.life.links.reset();
                    backoff.failed("send a heartbeat", &error, self.interval / 2).await;
                }
            }
        }
    }

    /// Asks for the reasons only if a handler has yet to hear one. Without an answer, it is stopped all the same.
    async fn stop(&mut self, assignments: BTreeSet<AssignmentId>) {
        let mut words = BTreeMap::new();
        if self.life.held().runs_unstopped(&assignments) {
            let limit = self.interval.max(FIRST_INTERVAL);
            let answer = tokio::time::timeout(limit, heartbeat::stops(self.link, self.life.id)).await;
            match answer.unwrap_or_else(|_| Err(Error::no_answer(limit))) {
                Ok(stops) => words.extend(stops),
                Err(error) => tracing::warn!(%error, "cannot ask why jobs must stop"),
            }
        }
        let reason =
            |assignment| words.get(&assignment).map_or(StopReason::Unknown, |word| StopReason::from_word(word));
        self.life.held().stop(&assignments, reason);
    }

    /// The worker goes on: ending its jobs on a guess would lose work, while the database refuses any late report.
    fn complain_of(&mut self, status: String) {
        if self.unknown_status.as_ref() != Some(&status) {
            tracing::error!(
                ?status,
                "the heartbeat's status is unknown to this release; jobs go on, but upgrade this worker"
            );
            self.unknown_status = Some(status);
        }
    }

    fn set_interval(&mut self, interval: Duration) {
        self.interval = interval;
        // Twice the silence that a pool allows, so that a slow answer is awaited while it can matter.
        self.link.set_time_limit(interval.max(FIRST_INTERVAL) * 6);
    }

    async fn wait(&self) {
        tokio::time::sleep(SHORTEST_GAP).await;
        let _ = tokio::time::timeout(self.interval.saturating_sub(SHORTEST_GAP), self.life.beat_now.notified()).await;
    }

    /// Usage that cannot be measured, or is refused, must not cost the worker its life.
    async fn beat(&mut self) -> Result<HeartbeatAnswer> {
        let measure = self.life.settings.usage.as_deref();
        let usage = measure.and_then(|measure| std::panic::catch_unwind(AssertUnwindSafe(measure)).ok());
        match self.send(usage.as_ref()).await {
            Err(error @ (Error::InvalidArgument(_) | Error::LimitExceeded(_))) if usage.is_some() => {
                tracing::warn!(%error, "the measured usage was refused");
                self.send(None).await
            }
            answer => answer,
        }
    }

    /// A slow server and a dead connection look alike. So the first call keeps waiting while new connections race it:
    /// a short time limit alone would never reach a slow server, and a long one would get the worker evicted.
    async fn send(&mut self, usage: Option<&Resources>) -> Result<HeartbeatAnswer> {
        let Life { id, settings, pool, links, .. } = self.life;
        let head_start = (self.interval / 2).max(SHORTEST_HEAD_START);
        let on_new_connections = async {
            tokio::time::sleep(head_start).await;
            // Long enough for a login, and ever longer in case it is the login that is slow.
            let mut limit = head_start * 3;
            loop {
                let mut link = Link::new(pool, settings.statements());
                let call = heartbeat::send(&mut link, *id, usage);
                match tokio::time::timeout(limit, call).await {
                    Ok(Ok(answer)) => return (link, answer),
                    Ok(Err(_)) => tokio::time::sleep(head_start).await,
                    Err(_) => limit *= 2,
                }
            }
        };
        let (link, answer) = tokio::select! {
            biased;
            answer = heartbeat::send(self.link, *id, usage) => return answer,
            won = on_new_connections => won,
        };
        tracing::warn!("a connection to the database went silent, and was replaced");
        *self.link = link;
        links.reset();
        Ok(answer)
    }
}
