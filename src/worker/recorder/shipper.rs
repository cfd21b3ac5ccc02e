//! Sends logs and progress over a connection of its own, which is open only while attempts record something.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::Recorder;
use crate::{
    Error, Result,
    store::{
        link::Link,
        worker::records::{self, Content, Write},
    },
    worker::{backoff::Backoff, life::Life},
};

const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const KEEP_CONNECTION_FOR: Duration = Duration::from_secs(10);
/// A worker that is leaving has little time for its last calls, and reports matter more than logs.
const LAST_WRITES_WITHIN: Duration = Duration::from_secs(1);

/// Never ends.
pub(in crate::worker) async fn run(life: &Life<'_>) {
    let shipper = Shipper { life, recorder: life.held().recorder(), link: None, resets: 0 };
    tokio::join!(shipper.run(), stop_withholding_at_the_end(life));
}

async fn stop_withholding_at_the_end(life: &Life<'_>) {
    life.runners.abort.cancelled().await;
    loop {
        sleep(LAST_WRITES_WITHIN).await;
        life.held().release_reports(life.held().recorder().give_up(|_| true));
    }
}

struct Shipper<'a> {
    life: &'a Life<'a>,
    recorder: &'a Recorder,
    link: Option<Link>,
    /// The count of the worker's resets of its connections when `link` was last used.
    resets: u64,
}

impl Shipper<'_> {
    async fn run(mut self) {
        loop {
            self.learn_limits().await;
            match self.recorder.take_writes() {
                Ok(writes) => self.deliver(writes).await,
                Err(due) => self.wait(due).await,
            }
        }
    }

    async fn wait(&mut self, due: Option<Instant>) {
        let woken = self.recorder.due_sooner.notified();
        match due {
            Some(due) => drop(timeout_at(due, woken).await),
            None if self.link.is_none() => woken.await,
            None => {
                if timeout_at(Instant::now() + KEEP_CONNECTION_FOR, woken).await.is_err() {
                    self.link = None;
                }
            }
        }
    }

    async fn learn_limits(&mut self) {
        let (worker, assignments) = (self.life.id, self.recorder.needing_limits());
        if assignments.is_empty() {
            return;
        }
        // After an error the next turn asks again.
        let limits = self.call(async |link| records::log_limits(link, worker, &assignments).await).await;
        for (assignment, limit) in assignments.into_iter().zip(limits.unwrap_or_default()) {
            self.recorder.set_limit(assignment, limit);
        }
    }

    /// A call that one write spoils is halved until that write is alone.
    async fn deliver(&mut self, writes: Vec<Write>) {
        let (worker, mut parts) = (self.life.id, vec![writes]);
        while let Some(mut writes) = parts.pop() {
            match self.call(async |link| records::write(link, worker, &writes).await).await {
                Ok(refused) => {
                    writes.iter().for_each(|write| self.recorder.settle(write.assignment, None));
                    refused.into_iter().for_each(|assignment| self.recorder.forget(assignment));
                }
                Err(_) if writes.len() > 1 => parts.extend([writes.split_off(writes.len() / 2), writes]),
                Err(error) => parts.extend(self.after_failure(writes.remove(0), &error).map(|write| vec![write])),
            }
            self.life.held().release_reports(self.recorder.take_finished());
            self.recorder.settled.notify_waiters();
        }
    }

    /// Returns what to send in place of `write`, or settles it.
    fn after_failure(&self, mut write: Write, error: &Error) -> Option<Write> {
        let assignment = write.assignment;
        match &mut write.content {
            _ if error.is_lock_timeout() => {
                self.recorder.settle(assignment, Some(write));
                return None;
            }
            Content::Log { text, .. } if !text.is_ascii() => {
                *text = in_ascii(text);
                return Some(write);
            }
            Content::Log { .. } => tracing::warn!(%assignment, %error, "a part of a job's log was refused"),
            Content::Progress(_) => self.recorder.remark(assignment, &format!("the progress was refused: {error}")),
        }
        self.recorder.settle(assignment, None);
        None
    }

    /// Repeats `call` until it is answered, or fails for what it carries. Sequence numbers make that safe.
    async fn call<T>(&mut self, call: impl AsyncFn(&mut Link) -> Result<T>) -> Result<T> {
        let (life, recorder, mut backoff) = (self.life, self.recorder, Backoff::default());
        let until_answered = async {
            loop {
                if std::mem::replace(&mut self.resets, life.links.resets()) != life.links.resets() {
                    self.link = None;
                }
                match call(self.link.get_or_insert_with(|| Link::new(life.pool, life.settings.statements()))).await {
                    Err(error) if !is_about_a_write(&error) => {
                        backoff.failed("send logs", &error, LONGEST_PAUSE).await;
                    }
                    answer => {
                        backoff.succeeded("send logs");
                        return answer;
                    }
                }
            }
        };
        recorder.timing(until_answered).await
    }
}

fn is_about_a_write(error: &Error) -> bool {
    matches!(error, Error::InvalidArgument(_) | Error::LimitExceeded(_)) || error.is_lock_timeout()
}

/// Every database encoding has ASCII.
fn in_ascii(text: &str) -> String {
    let mut ascii = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_ascii() {
            true => ascii.push(character),
            false => ascii.extend(character.escape_unicode()),
        }
    }
    ascii
}
