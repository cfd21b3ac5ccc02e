//! Prints a log on standard output.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use anyhow::Result;
use futures_util::{Stream, TryStreamExt};
use tokio::{select, task::spawn_blocking, time::MissedTickBehavior};

use super::{members::MemberLines, sequences::SequenceFilter};
use crate::{cli::output::note, views::LogChunk};

/// A member's unfinished line is held for one to two of these: longer than its rest takes to be sent and polled for.
const RELEASE_EVERY: Duration = Duration::from_millis(500);

pub(super) struct LogPrinter {
    /// By member. A file or a pipe has none, and gets the log as it was written.
    filters: Option<HashMap<Option<u32>, SequenceFilter>>,
    /// None if only one member is printed.
    members: Option<MemberLines>,
    attempt: Option<u32>,
    has_styled: bool,
}

impl LogPrinter {
    pub(super) fn new(labels_members: bool) -> Self {
        Self {
            filters: io::stdout().is_terminal().then(HashMap::new),
            members: labels_members.then(MemberLines::default),
            attempt: None,
            has_styled: false,
        }
    }

    pub(super) async fn print(mut self, mut log: impl Stream<Item = crate::Result<LogChunk>> + Unpin) -> Result<()> {
        let mut releases = tokio::time::interval(RELEASE_EVERY);
        releases.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            select! {
                chunk = log.try_next() => match chunk? {
                    Some(chunk) => self.print_chunk(chunk).await?,
                    None => return Ok(self.print_held(MemberLines::finish).await?),
                },
                _ = releases.tick() => self.print_held(MemberLines::release_overdue).await?,
            }
        }
    }

    async fn print_chunk(&mut self, LogChunk { attempt, member, mut text, .. }: LogChunk) -> io::Result<()> {
        if self.attempt.replace(attempt).is_some_and(|earlier| earlier != attempt) {
            self.print_held(MemberLines::finish).await?;
            self.filters.iter_mut().for_each(HashMap::clear);
            note(&format!("Attempt {attempt}:"));
        }
        if let Some(filters) = &mut self.filters {
            text = filters.entry(member).or_default().pass(&text);
            self.has_styled |= text.contains('\x1b');
        }
        if let (Some(lines), Some(member)) = (&mut self.members, member) {
            text = lines.add(member, &text);
        }
        write_aside(text).await
    }

    async fn print_held(&mut self, take: fn(&mut MemberLines) -> String) -> io::Result<()> {
        let text = self.members.as_mut().map(take).unwrap_or_default();
        write_aside(text).await
    }
}

/// However the log ends, its last style does not outlast it.
impl Drop for LogPrinter {
    fn drop(&mut self) {
        if self.has_styled {
            let _ = write("\x1b[0m");
        }
    }
}

/// On another thread, so that signals are still heard while a reader such as `less` has stopped reading.
async fn write_aside(text: String) -> io::Result<()> {
    if text.is_empty() { Ok(()) } else { spawn_blocking(move || write(&text)).await? }
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
