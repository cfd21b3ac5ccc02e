//! What a command wrote, in bounded memory, and what that makes of its job.

use std::process::ExitStatus;

use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::worker::outcome::{MAX_ERROR_BYTES, MAX_RESULT_BYTES, Outcome};

#[derive(Default)]
pub(super) struct Output {
    /// The start of standard output: one byte more than a result may have.
    stdout: Vec<u8>,
    /// The end of standard error.
    stderr: Vec<u8>,
}

impl Output {
    /// Reads both to their ends. What it has read is kept if it is dropped before.
    pub(super) async fn capture(&mut self, stdout: impl AsyncRead + Unpin, stderr: impl AsyncRead + Unpin) {
        let keep_start = |kept: &mut Vec<u8>| kept.truncate(MAX_RESULT_BYTES + 1);
        let keep_end = |kept: &mut Vec<u8>| drop(kept.drain(..kept.len().saturating_sub(MAX_ERROR_BYTES)));
        tokio::join!(read(stdout, &mut self.stdout, keep_start), read(stderr, &mut self.stderr, keep_end));
    }

    pub(super) fn into_outcome(self, status: ExitStatus, has_result: bool) -> Outcome {
        if !status.success() {
            return Outcome::failed(&failure(status, &text(&self.stderr)));
        }
        if !has_result {
            return Outcome::completed(());
        }
        if self.stdout.len() > MAX_RESULT_BYTES {
            return Outcome::failed_for_good("the command wrote more than 16 MiB, the limit of a result");
        }
        let stdout = text(&self.stdout);
        match serde_json::from_str::<&RawValue>(&stdout) {
            Ok(json) => Outcome { may_be_quoted: true, ..Outcome::completed(json) },
            Err(_) => Outcome::completed(stdout),
        }
    }
}

async fn read(mut pipe: impl AsyncRead + Unpin, kept: &mut Vec<u8>, trim: impl Fn(&mut Vec<u8>)) {
    loop {
        kept.reserve(MAX_ERROR_BYTES);
        if !pipe.read_buf(kept).await.is_ok_and(|count| count > 0) {
            return;
        }
        trim(kept);
    }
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
