//! Sends reports as soon as there are any, and keeps each until the database has answered it.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::Life;
use crate::{
    Error, Result,
    store::worker::reports,
    worker::{attempts::outbox::Report, backoff::Backoff},
};

const GATHER_FOR: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const RETRY_LOCKED_AFTER: Duration = Duration::from_millis(250);

/// A list that one report spoils is cut in so many parts, again and again, until that report is alone.
const PARTS: usize = 8;

pub(super) struct Reporter<'a> {
    life: &'a Life<'a>,
    parts: Vec<Vec<Report>>,
    /// Reports whose assignments another transaction holds, with the time to try each again.
    locked: VecDeque<(Instant, Report)>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(life: &'a Life<'a>) -> Self {
        Self { life, parts: Vec::new(), locked: VecDeque::new() }
    }

    /// New reports take turns with those that are tried again, so that neither kind holds up the other.
    pub(super) async fn run(mut self) -> ! {
        let mut new_has_turn = false;
        loop {
            new_has_turn = !new_has_turn;
            let list = match new_has_turn {
                true => self.take_new().or_else(|| self.take_retry()),
                false => self.take_retry().or_else(|| self.take_new()),
            };
            match (list, self.locked.front()) {
                (Some(list), _) => self.deliver(list).await,
                (None, Some((due, _))) => drop(tokio::time::timeout_at(*due, self.life.held().report_queued()).await),
                (None, None) => self.wait_for_reports().await,
            }
        }
    }

    /// Jobs that started together often end together. If the first were sent alone, the rest would wait for its commit.
    async fn wait_for_reports(&self) {
        self.life.held().report_queued().await;
        if self.life.held().runs_any() {
            // The runtime's timers count whole milliseconds, and this thread is the worker's own.
            std::thread::sleep(GATHER_FOR);
        }
    }

    fn take_new(&self) -> Option<Vec<Report>> {
        let list = self.life.held().take_reports();
        // Jobs may have been waiting for the memory that these results took.
        self.life.runners.fill_slots();
        (!list.is_empty()).then_some(list)
    }

    fn take_retry(&mut self) -> Option<Vec<Report>> {
        let due = || self.locked.pop_front_if(|(due, _)| *due <= Instant::now()).map(|(_, report)| vec![report]);
        self.parts.pop().or_else(due)
    }

    async fn deliver(&mut self, list: Vec<Report>) {
        let mut backoff = Backoff::default();
        loop {
            match self.send(&list).await {
                Ok(()) => return backoff.succeeded("report"),
                Err(error @ (Error::InvalidArgument(_) | Error::LimitExceeded(_))) => {
                    self.isolate(list, &error);
                    // Even a report that no change can mend must not be sent in a tight loop.
                    return tokio::time::sleep(Duration::from_millis(1)).await;
                }
                Err(error) if error.is_lock_timeout() => return self.isolate(list, &error),
                Err(error) => backoff.failed("report", &error, LONGEST_PAUSE).await,
            }
        }
    }

    async fn send(&self, list: &[Report]) -> Result<()> {
        let Life { id, links, .. } = self.life;
        let assignments: Vec<_> = list.iter().map(|report| report.assignment).collect();
        let texts = list.iter().map(|report| report.outcome.text.as_deref());
        let texts = texts.clone().any(|text| text.is_some()).then(|| texts.collect());
        let exits = list.iter().map(|report| report.outcome.exit_status);
        let exits = exits.clone().any(|status| status.is_some()).then(|| exits.collect());
        let kind = list[0].outcome.kind;
        let accepted =
            links.with(async |link| reports::report(link, *id, kind, &assignments, texts, exits).await).await?;
        tracing::debug!(?kind, sent = assignments.len(), accepted, "reported");
        self.life.held().forget_answered(&assignments);
        if self.life.settings.poll_only {
            self.life.receive_now.notify_one();
        }
        Ok(())
    }

    fn isolate(&mut self, list: Vec<Report>, error: &Error) {
        match <[Report; 1]>::try_from(list) {
            Ok([report]) if error.is_lock_timeout() => {
                self.locked.push_back((Instant::now() + RETRY_LOCKED_AFTER, report));
            }
            Ok([report]) => self.parts.push(vec![Report { outcome: report.outcome.after_refusal(error), ..report }]),
            Err(mut list) => {
                let size = list.len().div_ceil(PARTS);
                while !list.is_empty() {
                    self.parts.push(list.split_off(list.len().saturating_sub(size)));
                }
            }
        }
    }
}
