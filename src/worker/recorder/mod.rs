//! Holds the logs and the progress of a worker's attempts, in bounded memory, until the shipper has sent them.
//!
//! An attempt has an entry here from its first line or progress on. If something is unsent when it ends, its report
//! is withheld, since the database takes nothing from an attempt that has been reported.

mod log_buffer;
pub(super) mod shipper;
#[cfg(test)]
mod tests;
mod unsent;

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use self::unsent::Unsent;
use crate::{AssignmentId, store::worker::records::Write};

/// For the unsent logs of all attempts together.
const MAX_BYTES: usize = 24 << 20;
const CALL_BYTES: usize = 1 << 20;

/// The allowance that attempts earn back in a second, shared among those with something to send.
const EARNED_A_SECOND: usize = 1 << 20;
const LEAST_EARNED_A_SECOND: usize = 32 << 10;

/// How long a report is withheld, counting only the time in which heartbeats are answered.
const WITHHOLD_FOR: Duration = Duration::from_secs(10);
/// A call that takes longer means that the database is away, and nobody waits for it.
const STALLED_AFTER: Duration = Duration::from_secs(2);
const FLUSH_WITHIN: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Recorder {
    state: Mutex<State>,
    /// Wakes the shipper.
    due_sooner: Notify,
    /// Wakes all who wait for the shipper.
    settled: Notify,
}

#[derive(Default)]
struct State {
    attempts: BTreeMap<AssignmentId, Unsent>,
    ended: BTreeMap<AssignmentId, Withheld>,
    bytes: usize,
    unanswered_since: Option<Instant>,
}

/// How much longer the report of an attempt may wait.
struct Withheld {
    time_left: Duration,
    counted_at: Instant,
}

/// An attempt's side of the recorder, which lets one that records nothing end without taking the lock.
#[derive(Default)]
pub(super) struct Recording {
    begun: AtomicBool,
    over: AtomicBool,
}

impl State {
    /// How much an attempt may hold before it is sent without a pause.
    fn room(&self) -> usize {
        (MAX_BYTES / 4 / self.attempts.len().max(1)).min(CALL_BYTES / 2)
    }

    /// Every change to an entry goes through here, to keep the count of bytes.
    fn change<T>(&mut self, assignment: AssignmentId, change: impl FnOnce(&mut Unsent) -> T) -> Option<T> {
        let unsent = self.attempts.get_mut(&assignment)?;
        self.bytes -= unsent.bytes();
        let returned = change(unsent);
        self.bytes += unsent.bytes();
        Some(returned)
    }

    fn remove(&mut self, assignment: AssignmentId) {
        self.bytes -= self.attempts.remove(&assignment).map_or(0, |unsent| unsent.bytes());
        self.ended.remove(&assignment);
    }

    fn shrink_to_fit(&mut self) {
        while self.bytes > MAX_BYTES {
            let ranked = self.attempts.iter().filter_map(|(id, unsent)| Some((unsent.rank_to_shrink()?, *id)));
            let Some(((_, bytes), assignment)) = ranked.max() else { return };
            let before = self.bytes;
            self.change(assignment, |unsent| unsent.shrink_to(bytes / 4 * 3));
            if self.bytes == before {
                return;
            }
        }
    }
}

/// What attempts call.
impl Recorder {
    /// Nothing may be traced under this lock, since an event can lead back here.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, assignment: AssignmentId, recording: &Recording, change: impl FnOnce(&mut Unsent)) {
        let mut state = self.state();
        let is_first = !recording.begun.swap(true, SeqCst);
        if recording.over.load(SeqCst) {
            return;
        }
        if is_first {
            state.attempts.insert(assignment, Unsent::new(assignment));
        }
        let room = state.room();
        let needs_shipper = state.change(assignment, |unsent| {
            let before = (unsent.due(room), unsent.needs_limit());
            change(unsent);
            before != (unsent.due(room), unsent.needs_limit())
        });
        state.shrink_to_fit();
        if needs_shipper == Some(true) {
            self.due_sooner.notify_one();
        }
    }

    /// Adds `text` and then `ending`. Only in a very long text can another writer come between.
    pub(super) fn append(&self, assignment: AssignmentId, recording: &Recording, mut text: &str, ending: &str) {
        const BYTES_UNDER_ONE_LOCK: usize = 256 << 10;
        while text.len() > BYTES_UNDER_ONE_LOCK {
            let part;
            (part, text) = text.split_at(text.floor_char_boundary(BYTES_UNDER_ONE_LOCK));
            self.record(assignment, recording, |unsent| unsent.append(part));
        }
        self.record(assignment, recording, |unsent| [text, ending].into_iter().for_each(|part| unsent.append(part)));
    }

    pub(super) fn set_progress(&self, assignment: AssignmentId, recording: &Recording, progress: String) {
        self.record(assignment, recording, |unsent| unsent.set_progress(progress));
    }

    /// Waits for as long as waiting keeps the attempt's text from being dropped, and the database answers.
    #[cfg(feature = "cli")]
    pub(super) async fn caught_up(&self, assignment: AssignmentId) {
        self.wait_while(assignment, |unsent, room| unsent.is_worth_waiting_for(room)).await;
    }

    /// Sends at once what the attempt has recorded, and waits a while for that.
    pub(super) async fn flush(&self, assignment: AssignmentId, recording: &Recording) {
        if !recording.begun.load(SeqCst) {
            return;
        }
        self.record(assignment, recording, |unsent| unsent.hurried = true);
        let _ = timeout(FLUSH_WITHIN, self.wait_while(assignment, |unsent, _| !unsent.is_empty())).await;
        self.record(assignment, recording, |unsent| unsent.hurried = false);
    }

    async fn wait_while(&self, assignment: AssignmentId, condition: impl Fn(&Unsent, usize) -> bool) {
        let must_wait = || {
            let state = self.state();
            state.unanswered_since.is_none_or(|since| since.elapsed() < STALLED_AFTER)
                && state.attempts.get(&assignment).is_some_and(|unsent| condition(unsent, state.room()))
        };
        loop {
            let settled = self.settled.notified();
            if !must_wait() {
                return;
            }
            self.due_sooner.notify_one();
            let _ = timeout(STALLED_AFTER / 4, settled).await;
        }
    }

    /// Takes no more from the attempt. True if its report must wait until [`Self::take_finished`] names it.
    pub(super) fn end(&self, assignment: AssignmentId, recording: &Recording) -> bool {
        recording.over.store(true, SeqCst);
        if !recording.begun.load(SeqCst) {
            return false;
        }
        let mut state = self.state();
        let Some(unsent) = state.attempts.get_mut(&assignment).filter(|unsent| !unsent.is_empty()) else {
            state.remove(assignment);
            return false;
        };
        unsent.hurried = true;
        state.ended.insert(assignment, Withheld { time_left: WITHHOLD_FOR, counted_at: Instant::now() });
        self.due_sooner.notify_one();
        true
    }
}

/// What the worker's own thread calls.
impl Recorder {
    /// The writes for one call, those that have waited longest first. If there are none, when there will be some.
    fn take_writes(&self) -> Result<Vec<Write>, Option<Instant>> {
        let mut state = self.state();
        let (room, now) = (state.room(), Instant::now());
        let mut waiting: Vec<_> =
            state.attempts.iter().filter_map(|(id, unsent)| Some((unsent.due(room)?, *id))).collect();
        waiting.sort_unstable();
        let due = &waiting[..waiting.partition_point(|(due, _)| *due <= now)];
        if due.is_empty() {
            return Err(waiting.first().map(|(due, _)| *due));
        }
        let share = (CALL_BYTES / due.len()).max(CALL_BYTES / 32);
        let earned = (EARNED_A_SECOND / waiting.len()).max(LEAST_EARNED_A_SECOND);
        let (mut writes, mut bytes) = (Vec::new(), 0);
        for (_, assignment) in due {
            let taken = state.change(*assignment, |unsent| unsent.take(share, earned)).unwrap_or_default();
            bytes += taken.iter().map(|write| write.content.text().len()).sum::<usize>();
            writes.extend(taken);
            if bytes >= CALL_BYTES {
                break;
            }
        }
        Ok(writes)
    }

    fn needing_limits(&self) -> Vec<AssignmentId> {
        self.state().attempts.iter().filter(|(_, unsent)| unsent.needs_limit()).map(|(id, _)| *id).collect()
    }

    fn set_limit(&self, assignment: AssignmentId, limit: usize) {
        self.state().change(assignment, |unsent| unsent.set_limit(limit));
    }

    /// Runs a call to the database, and lets those who wait for the shipper see how long that takes.
    async fn timing<T>(&self, call: impl Future<Output = T>) -> T {
        self.state().unanswered_since = Some(Instant::now());
        let returned = call.await;
        self.state().unanswered_since = None;
        returned
    }

    fn settle(&self, assignment: AssignmentId, postponed: Option<Write>) {
        self.state().change(assignment, |unsent| unsent.settle(postponed));
    }

    /// Says in the attempt's log what the worker could not do for it.
    fn remark(&self, assignment: AssignmentId, remark: &str) {
        self.state().change(assignment, |unsent| unsent.append(&format!("[slotwise: {remark}]\n")));
    }

    /// Lets go of an attempt that the worker no longer holds, and ignores what it records from now on.
    fn forget(&self, assignment: AssignmentId) {
        let mut state = self.state();
        state.bytes -= state.attempts.remove(&assignment).map_or(0, |unsent| unsent.bytes());
    }

    /// The attempts that have ended and have nothing left to send.
    fn take_finished(&self) -> Vec<AssignmentId> {
        let mut state = self.state();
        let ended = state.ended.keys().copied();
        let finished: Vec<_> = ended.filter(|id| state.attempts.get(id).is_none_or(Unsent::is_empty)).collect();
        finished.iter().for_each(|assignment| state.remove(*assignment));
        finished
    }

    /// Gives up on the ended attempts that `is_overdue` picks.
    fn give_up(&self, mut is_overdue: impl FnMut(&mut Withheld) -> bool) -> Vec<AssignmentId> {
        let mut state = self.state();
        let overdue: Vec<_> =
            state.ended.extract_if(.., |_, withheld| is_overdue(withheld)).map(|(id, _)| id).collect();
        overdue.iter().for_each(|assignment| state.remove(*assignment));
        drop(state);
        if !overdue.is_empty() {
            tracing::warn!(attempts = overdue.len(), "reporting attempts whose log or progress could not be sent");
        }
        overdue
    }

    /// Counts a heartbeat's `interval` against the withheld reports, and returns those that may wait no longer.
    pub(super) fn take_overdue(&self, interval: Duration) -> Vec<AssignmentId> {
        self.give_up(|Withheld { time_left, counted_at }| {
            let passed = std::mem::replace(counted_at, Instant::now()).elapsed();
            *time_left = time_left.saturating_sub(passed.min(interval));
            time_left.is_zero()
        })
    }
}
