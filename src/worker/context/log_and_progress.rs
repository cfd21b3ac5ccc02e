//! What an attempt tells those who watch it. Both go to the database in the background.

use std::{borrow::Cow, io};

use serde::Serialize;

use super::{Context, Database};
use crate::{Error, Result};

pub(in crate::worker) const MAX_PROGRESS_BYTES: usize = 8 << 10;

impl Context {
    /// Adds a line to the job's log, where it can be read within a second. It never waits for the database.
    ///
    /// A newline is added unless `line` ends with one. What is logged after the handler has returned is ignored.
    pub fn log(&self, line: &str) {
        self.append_to_log(line, if line.ends_with('\n') { "" } else { "\n" });
    }

    /// Adds `text` to the log as it is, and then waits if it comes faster than it can be stored.
    ///
    /// It does not wait for a database that is away, nor past the queue's `log_limit`. The text is in the log from the
    /// first poll on, so the wait may be dropped.
    #[cfg(feature = "cli")]
    pub(crate) async fn feed_log(&self, text: String) {
        self.append_to_log(&text, "");
        // Every slot may be waiting here.
        drop(text);
        self.0.host.recorder.caught_up(self.assignment_id()).await;
    }

    /// Adds `text` and then `ending` to the log, without waiting.
    pub(crate) fn append_to_log(&self, text: &str, ending: &str) {
        let text = if text.contains('\0') { Cow::Owned(text.replace('\0', "\u{fffd}")) } else { Cow::Borrowed(text) };
        match &self.0.host.database {
            Database::Real { .. } => {
                self.0.host.recorder.append(self.assignment_id(), &self.0.recording, &text, ending)
            }
            Database::Fake(fake) => fake.stored().log.extend([&text, ending]),
        }
    }

    /// Sets the job's `progress`. It is sent in the background, and only the latest value is, so call it freely.
    ///
    /// # Errors
    ///
    /// [`Error::LimitExceeded`] for more than 8 KiB of JSON. The job's progress then stays as it was.
    pub fn set_progress(&self, progress: impl Serialize) -> Result<()> {
        let text = progress_text(progress)?;
        match &self.0.host.database {
            Database::Real { .. } => self.0.host.recorder.set_progress(self.assignment_id(), &self.0.recording, text),
            Database::Fake(fake) => fake.stored().progress = Some(text),
        }
        Ok(())
    }
}

fn progress_text(progress: impl Serialize) -> Result<String> {
    let mut text = Vec::new();
    progress
        .serialize(&mut serde_json::Serializer::with_formatter(&mut text, SpacedAsPostgres))
        .map_err(|error| Error::InvalidArgument(format!("the progress cannot be written as JSON: {error}")))?;
    if text.len() > MAX_PROGRESS_BYTES {
        return Err(Error::LimitExceeded(format!("the progress has {} bytes; the limit is 8 KiB", text.len())));
    }
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The limit is on JSON as Postgres prints it, with a space after each comma and colon.
struct SpacedAsPostgres;

impl serde_json::ser::Formatter for SpacedAsPostgres {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        writer.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}
