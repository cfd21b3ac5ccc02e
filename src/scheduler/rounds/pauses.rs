//! How the loop of rounds waits between passes.
//!
//! Writers notify only while a replica asks them to, and it can ask only while none of them is between its write and
//! its commit. So after asking, it reads the feed once more before it sleeps, and while it cannot ask, it polls.

use std::time::Duration;

use sqlx::PgPool;
use tokio::time::{Instant, sleep};

use crate::store::{
    listener::{Listener, Wake},
    scheduler::notifications::{self, Request},
};

const SHORTEST_POLL: Duration = Duration::from_millis(1);
/// While a writer's open transaction keeps the replica from asking.
const LONGEST_POLL: Duration = Duration::from_millis(25);
const LONGEST_POLL_WITHOUT_LISTENER: Duration = Duration::from_millis(100);
/// In case a notification is lost.
const LONGEST_SLEEP: Duration = Duration::from_millis(250);
/// A replica that commits this many rounds without a rest is busy, and spares writers the cost of notifying.
const BUSY_AFTER: u32 = 3;

pub(crate) struct Pauses {
    listener: Option<Listener>,
    request: Option<Request>,
    poll: Duration,
    rounds_in_a_row: u32,
    refusals_in_a_row: u32,
}

impl Pauses {
    pub(crate) fn new(pool: &PgPool) -> Self {
        Self { listener: Some(notifications::listener(pool)), ..Self::polling() }
    }

    pub(crate) fn polling() -> Self {
        Self { listener: None, request: None, poll: SHORTEST_POLL, rounds_in_a_row: 0, refusals_in_a_row: 0 }
    }

    pub(super) async fn after_commit(&mut self) {
        (self.poll, self.refusals_in_a_row) = (SHORTEST_POLL, 0);
        self.rounds_in_a_row = self.rounds_in_a_row.saturating_add(1);
        if self.rounds_in_a_row >= BUSY_AFTER {
            self.decline().await;
        }
    }

    /// At once the first times, and then with pauses, since whatever stands in the way may stay.
    pub(super) async fn try_again(&mut self) {
        self.refusals_in_a_row = self.refusals_in_a_row.saturating_add(1);
        if self.refusals_in_a_row > 2 {
            sleep(self.next_poll(LONGEST_POLL)).await;
        }
    }

    pub(super) async fn rest(&mut self, at_most: Option<Duration>) {
        (self.rounds_in_a_row, self.refusals_in_a_row) = (0, 0);
        let at_most = at_most.unwrap_or(LONGEST_SLEEP);
        let Some(listener) = &mut self.listener else {
            return sleep(self.next_poll(LONGEST_POLL_WITHOUT_LISTENER).min(at_most)).await;
        };

        let before = self.request;
        if before != Some(Request::Mine) {
            self.request = notifications::ask(listener).await.unwrap_or(None);
        }
        match self.request {
            None => {
                let poll = self.next_poll(LONGEST_POLL);
                self.listen(poll.min(at_most)).await;
            }
            Some(_) if self.request == before => self.listen(LONGEST_SLEEP.min(at_most)).await,
            Some(_) => {}
        }
    }

    /// Notifications are still read, since Postgres keeps them for a listener that does not.
    pub(super) async fn stand_by(&mut self, time: Duration) {
        self.decline().await;
        let until = Instant::now() + time;
        while Instant::now() < until {
            self.listen(until - Instant::now()).await;
        }
        self.poll = SHORTEST_POLL;
    }

    async fn listen(&mut self, longest: Duration) {
        match &mut self.listener {
            Some(listener) => {
                if listener.wait(longest).await == Wake::Gap {
                    self.request = None;
                }
            }
            None => sleep(longest).await,
        }
    }

    async fn decline(&mut self) {
        if let (Some(Request::Mine), Some(listener)) = (self.request.take(), &mut self.listener) {
            // A failure closes the connection, which ends the request too.
            let _ = notifications::decline(listener).await;
        }
    }

    fn next_poll(&mut self, longest: Duration) -> Duration {
        let poll = self.poll.min(longest);
        self.poll = poll.mul_f32(1.3);
        poll
    }
}
