//! Passes what a command writes to its log, and keeps, in bounded memory, what decides its job's outcome.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use encoding_rs::{Decoder, UTF_8};
use futures_util::future::join;
use serde_json::value::RawValue;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{ChildStderr, ChildStdout},
    time::timeout,
};

use crate::{
    Context,
    worker::attempts::outcome::{MAX_ERROR_BYTES, MAX_RESULT_BYTES, Outcome},
};

/// Small, since each slot has a buffer for each pipe.
const READ_BYTES: usize = 16 << 10;

/// A process that is out of the worker's reach may hold the pipes open.
const DRAIN_WITHIN: Duration = Duration::from_millis(250);

pub(super) struct Output {
    stdout: Stream<ChildStdout>,
    stderr: Stream<ChildStderr>,
}

impl Output {
    /// A command that has no result writes both its outputs to `stdout`.
    pub(super) fn new(stdout: ChildStdout, stderr: ChildStderr, has_result: bool) -> Self {
        let kept = if has_result { Kept::Result(Vec::new()) } else { Kept::End(Vec::new()) };
        Self { stdout: Stream::new(stdout, kept), stderr: Stream::new(stderr, Kept::End(Vec::new())) }
    }

    /// Reads both to their ends, no faster than the log is stored. Loses nothing if it is dropped.
    pub(super) async fn capture(&mut self, context: &Context) {
        join(self.stdout.capture(context), self.stderr.capture(context)).await;
    }

    /// Reads what an ended command has left in the pipes, without waiting for the log.
    pub(super) async fn drain(&mut self, context: &Context) {
        let _ = timeout(DRAIN_WITHIN, join(self.stdout.drain(context), self.stderr.drain(context))).await;
    }

    pub(super) fn into_outcome(self, status: ExitStatus) -> Outcome {
        match (self.stdout.kept, self.stderr.kept) {
            (Kept::End(end), _) | (_, Kept::End(end)) if !status.success() => {
                Outcome::failed(&failure(status, &text(&end)))
            }
            (Kept::End(_), _) => Outcome::completed(()),
            (Kept::TooMuch, _) => Outcome::failed_for_good(
                "the command wrote more than 16 MiB, the limit of a result; with --result none its output is only log",
            ),
            (Kept::Result(stdout), _) => {
                let stdout = text(&stdout);
                match serde_json::from_str::<&RawValue>(&stdout) {
                    Ok(json) => Outcome { may_be_quoted: true, ..Outcome::completed(json) },
                    Err(_) => Outcome::completed(stdout),
                }
            }
        }
    }
}

/// One pipe, read as text.
struct Stream<Pipe> {
    /// The decoder holds the start of a character until its rest comes. Both go at the pipe's end.
    open: Option<(Pipe, Decoder)>,
    buffer: Vec<u8>,
    kept: Kept,
}

impl<Pipe: AsyncRead + Unpin> Stream<Pipe> {
    fn new(pipe: Pipe, kept: Kept) -> Self {
        let open = Some((pipe, UTF_8.new_decoder_without_bom_handling()));
        Self { open, buffer: Vec::with_capacity(READ_BYTES), kept }
    }

    async fn capture(&mut self, context: &Context) {
        while let Some(text) = self.next().await {
            context.feed_log(text).await;
        }
    }

    async fn drain(&mut self, context: &Context) {
        while let Some(text) = self.next().await {
            context.append_to_log(&text, "");
        }
    }

    /// The next text, which is never empty.
    async fn next(&mut self) -> Option<String> {
        loop {
            let (pipe, decoder) = self.open.as_mut()?;
            self.buffer.clear();
            let has_ended = !pipe.read_buf(&mut self.buffer).await.is_ok_and(|count| count > 0);
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(self.buffer.len())?);
            // It decodes all, having the room that it asked for.
            let _ = decoder.decode_to_string(&self.buffer, &mut text, has_ended);
            self.kept.add(&self.buffer);
            if has_ended {
                self.open = None;
            }
            if !text.is_empty() {
                return Some(text);
            }
        }
    }
}

enum Kept {
    /// All so far.
    Result(Vec<u8>),
    /// More than a result may have.
    TooMuch,
    /// As much as an error may have.
    End(Vec<u8>),
}

impl Kept {
    fn add(&mut self, bytes: &[u8]) {
        match self {
            Self::Result(all) if all.len() + bytes.len() <= MAX_RESULT_BYTES => all.extend_from_slice(bytes),
            Self::Result(_) | Self::TooMuch => *self = Self::TooMuch,
            Self::End(end) => {
                end.extend_from_slice(&bytes[bytes.len().saturating_sub(MAX_ERROR_BYTES)..]);
                end.drain(..end.len().saturating_sub(MAX_ERROR_BYTES));
            }
        }
    }
}

/// As a shell gives it.
pub(super) fn exit_status(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(|signal| 128 + signal))
}

/// Postgres stores neither NUL nor invalid UTF-8.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
}

fn failure(status: ExitStatus, stderr: &str) -> String {
    let heading = format!("the command failed ({status})");
    let excess = (heading.len() + ": ".len() + stderr.len()).saturating_sub(MAX_ERROR_BYTES);
    match stderr[stderr.ceil_char_boundary(excess)..].trim() {
        "" => heading,
        end => format!("{heading}: {end}"),
    }
}
