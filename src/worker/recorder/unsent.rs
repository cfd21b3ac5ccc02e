//! What one attempt has yet to send, and when it may.
//!
//! An attempt may send its queue's `log_limit` at once, and earns that allowance back with time. What it writes beyond
//! that is dropped here, since Postgres would cut it anyway.

use std::time::Duration;

use tokio::time::Instant;

use super::log_buffer::LogBuffer;
use crate::{
    AssignmentId,
    store::worker::records::{Content, Write},
};

/// Lines that follow each other closely share a call.
const SEND_EVERY: Duration = Duration::from_millis(200);
/// Longer, so that a brief flood has ended by then, and the end of its log has no gap.
const SEND_FLOOD_EVERY: Duration = Duration::from_millis(600);
const RETRY_LOCKED_AFTER: Duration = Duration::from_millis(250);

/// A lower `log_limit` counts as this, so a short log need not ask for it.
const LOWEST_LIMIT: usize = 256 << 10;

pub(super) struct Unsent {
    assignment: AssignmentId,
    log: LogBuffer,
    limit: Option<usize>,
    allowance_used: usize,
    next_seq: i64,
    progress: Option<String>,
    /// Writes that met a lock. Nothing overtakes them.
    postponed: Vec<Write>,
    /// How many writes are taken and not yet settled.
    under_way: usize,
    taken_at: Instant,
    /// Somebody waits for all to be sent.
    pub hurried: bool,
}

impl Unsent {
    pub(super) fn new(assignment: AssignmentId) -> Self {
        Self {
            assignment,
            log: LogBuffer::default(),
            limit: None,
            allowance_used: 0,
            next_seq: 1,
            progress: None,
            postponed: Vec::new(),
            under_way: 0,
            taken_at: Instant::now(),
            hurried: false,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.log.bytes()
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_news() && self.postponed.is_empty() && self.under_way == 0
    }

    fn has_news(&self) -> bool {
        self.log.bytes() > 0 || self.progress.is_some()
    }

    pub(super) fn append(&mut self, text: &str) {
        self.log.push(text);
        // With some slack, so that a flood is cut in large steps.
        if let Some(limit) = self.limit.filter(|limit| self.bytes() > limit.saturating_add(limit / 8)) {
            self.shrink_to(limit);
        }
    }

    pub(super) fn set_progress(&mut self, progress: String) {
        self.progress = Some(progress);
    }

    pub(super) fn needs_limit(&self) -> bool {
        self.limit.is_none() && self.log.written() > LOWEST_LIMIT as u64
    }

    pub(super) fn set_limit(&mut self, limit: usize) {
        self.limit = Some(limit.max(LOWEST_LIMIT));
    }

    fn allowance(&self) -> usize {
        self.limit.map_or(usize::MAX, |limit| limit.saturating_sub(self.allowance_used))
    }

    fn is_flooding(&self) -> bool {
        self.bytes() > self.allowance()
    }

    /// Whether it holds more than `room`, all of which will be sent without delay.
    pub(super) fn is_worth_waiting_for(&self, room: usize) -> bool {
        self.bytes() > room && !self.is_flooding() && self.postponed.is_empty()
    }

    /// The highest is the first to give up memory: a log that will be cut anyway, and then the largest.
    pub(super) fn rank_to_shrink(&self) -> Option<(bool, usize)> {
        let is_past_limit = self.limit.is_some_and(|limit| self.log.written() > limit as u64);
        self.log.can_shrink().then(|| (is_past_limit && self.bytes() > LOWEST_LIMIT / 4, self.bytes()))
    }

    pub(super) fn shrink_to(&mut self, max_bytes: usize) {
        self.log.shrink_to(max_bytes, self.limit.map_or(u64::MAX, |limit| limit as u64 / 2));
    }

    /// When to [`Self::take`] next, if there is anything to take.
    pub(super) fn due(&self, room: usize) -> Option<Instant> {
        let pause = if !self.postponed.is_empty() {
            RETRY_LOCKED_AFTER
        } else if !self.has_news() {
            return None;
        } else if self.hurried || self.is_worth_waiting_for(room) {
            Duration::ZERO
        } else if self.is_flooding() {
            SEND_FLOOD_EVERY
        } else {
            SEND_EVERY
        };
        Some(self.taken_at + pause)
    }

    /// The next writes, with about `max_bytes` of the log. Each must come back through [`Self::settle`].
    pub(super) fn take(&mut self, max_bytes: usize, earned_a_second: usize) -> Vec<Write> {
        let waited = std::mem::replace(&mut self.taken_at, Instant::now()).elapsed();
        let earned = waited.as_secs_f64() * earned_a_second as f64;
        self.allowance_used = self.allowance_used.saturating_sub(earned as usize);
        let mut writes = std::mem::take(&mut self.postponed);
        if writes.is_empty() {
            let contents = [self.take_log(max_bytes), self.progress.take().map(Content::Progress)];
            writes.extend(contents.into_iter().flatten().map(|content| Write { assignment: self.assignment, content }));
        }
        self.under_way += writes.len();
        writes
    }

    fn take_log(&mut self, max_bytes: usize) -> Option<Content> {
        let kept_end = self.limit.filter(|_| self.hurried).map_or(0, |limit| limit / 2);
        self.shrink_to(self.allowance().max(kept_end));
        let (dropped, text) = self.log.take(max_bytes)?;
        self.allowance_used = (self.allowance_used + text.len()).min(self.limit.unwrap_or(usize::MAX));
        self.next_seq += 1;
        Some(Content::Log { seq: self.next_seq - 1, dropped, text })
    }

    /// Ends a write that was taken. One that is `postponed` will be taken again.
    pub(super) fn settle(&mut self, postponed: Option<Write>) {
        self.under_way -= 1;
        self.postponed.extend(postponed);
    }
}
