//! Fetches new assignments: when notified, and by polling.

use std::{collections::BTreeSet, time::Duration};

use super::Life;
use crate::{
    AssignmentId, Error, Result,
    store::worker::assignments::{self, Assignment},
    worker::{StopReason, attempts::held::MAX_BYTES, backoff::Backoff},
};

/// More than a round places, so that one call fetches a round and shows that nothing is left.
const MAX_COUNT: usize = 2500;
const POLL_WHILE_LISTENING: Duration = Duration::from_millis(500);
const QUICKEST_POLL: Duration = Duration::from_millis(2);
const SLOWEST_POLL: Duration = Duration::from_millis(200);

pub(super) struct Receiver<'a> {
    life: &'a Life<'a>,
    after: AssignmentId,
    max_count: usize,
    /// The count of the links' resets when the worker last compared its assignments with the database's.
    compared_at: u64,
}

impl<'a> Receiver<'a> {
    pub(super) fn new(life: &'a Life<'a>) -> Self {
        Self { life, after: AssignmentId(0), max_count: MAX_COUNT, compared_at: 0 }
    }

    /// Ends only behind a pooler, where heartbeats may pass by luck and keep a worker alive that can take no job.
    pub(super) async fn run(mut self) -> Error {
        let (mut backoff, mut poll) = (Backoff::default(), QUICKEST_POLL);
        loop {
            while !self.life.held().has_room() {
                tokio::time::sleep(QUICKEST_POLL).await;
            }
            let asked = self.max_count;
            match self.receive().await {
                Ok(count) => {
                    backoff.succeeded("receive");
                    let may_be_more = count >= asked.min(self.max_count);
                    if !may_be_more {
                        poll = self.wait(if count > 0 { QUICKEST_POLL } else { poll }).await;
                    }
                }
                Err(error @ Error::BehindPooler(_)) => return error,
                Err(error) => {
                    self.life.links.reset();
                    backoff.failed("receive", &error, POLL_WHILE_LISTENING).await;
                }
            }
        }
    }

    /// Returns the next interval for a worker that can only poll: short after any sign of work, then ever longer.
    async fn wait(&self, poll: Duration) -> Duration {
        let longest = if self.life.settings.poll_only { poll } else { POLL_WHILE_LISTENING };
        match tokio::time::timeout(longest, self.life.receive_now.notified()).await {
            Ok(()) => QUICKEST_POLL,
            Err(_) => (poll * 2).min(SLOWEST_POLL),
        }
    }

    async fn receive(&mut self) -> Result<usize> {
        let Life { id, links, runners, .. } = self.life;
        if self.compared_at != links.resets() {
            self.compare().await?;
        }
        let receive = async |link: &mut _| assignments::receive(link, *id, self.after, self.max_count, MAX_BYTES).await;
        let received = links.with(receive).await?;
        let count = received.len();
        if let Some(last) = received.last() {
            // Aim well under the limit, because to stop in the middle of a reply costs the connection.
            let mean_bytes = received.iter().map(Assignment::bytes).sum::<usize>() / count;
            (self.after, self.max_count) = (last.id, (MAX_BYTES / 4 / mean_bytes).clamp(1, MAX_COUNT));
            runners.held.accept(received);
            runners.fill_slots();
        }
        runners.held.forget_early_reports(self.after);
        Ok(count)
    }

    /// A failover to a standby that was behind reopens reported assignments and forgets others.
    async fn compare(&mut self) -> Result<()> {
        let Life { id, links, .. } = self.life;
        let resets = links.resets();
        let open = links.with(async |link| assignments::open_up_to(link, *id, self.after).await).await?;
        let open = BTreeSet::from_iter(open);
        self.life.held().stop(&self.life.held().disputed(&open), |_| StopReason::Evicted);
        self.life.held().forget_early_reports(self.after);
        (self.after, self.compared_at) = (open.last().copied().unwrap_or(AssignmentId(0)), resets);
        Ok(())
    }
}
