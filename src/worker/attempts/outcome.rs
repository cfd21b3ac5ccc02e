//! How an attempt ended, in a form that Postgres can store.

use std::time::Duration;

use serde::Serialize;

use crate::{Error, Result, store::worker::reports::ReportKind};

pub(crate) const MAX_RESULT_BYTES: usize = 16 << 20;
pub(crate) const MAX_ERROR_BYTES: usize = 16 << 10;

/// Longer than anyone means, and short enough for a timestamp.
const MAX_DELAY: Duration = Duration::from_hours(100 * 365 * 24);

pub(crate) struct Outcome {
    pub kind: ReportKind,
    /// The result as JSON, or the error.
    pub text: Option<String>,
    /// Whether a result that Postgres refuses as JSON may be stored as a string instead.
    pub may_be_quoted: bool,
    /// Only a command has one.
    pub exit_status: Option<i32>,
}

/// The error with which a handler asks for something other than a retry.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HandlerRequest {
    #[error("snoozed for {}", humantime::format_duration(*.0))]
    Snooze(Duration),
    #[error("handed back for backpressure")]
    Backpressure,
    #[error(transparent)]
    GiveUp(anyhow::Error),
}

impl Outcome {
    /// What a handler's return value means.
    pub(crate) fn of(returned: anyhow::Result<impl Serialize>) -> Self {
        let error = match returned {
            Ok(result) => return Self::completed(result),
            Err(error) => error,
        };
        match error.downcast_ref() {
            None => Self::failed(&format!("{error:#}")),
            Some(HandlerRequest::GiveUp(_)) => Self::failed_for_good(&format!("{error:#}")),
            Some(HandlerRequest::Snooze(delay)) => Self::released(*delay, false),
            Some(HandlerRequest::Backpressure) => Self::handed_back(),
        }
    }

    /// A result that cannot be stored fails the job for good: a retry would repeat the work to the same end.
    pub(crate) fn completed(result: impl Serialize) -> Self {
        match result_text(result) {
            Ok(text) => Self { kind: ReportKind::Complete, text, may_be_quoted: false, exit_status: None },
            Err(error) => Self::failed_for_good(&error.to_string()),
        }
    }

    pub(crate) fn failed(error: &str) -> Self {
        let error = error[..error.floor_char_boundary(MAX_ERROR_BYTES)].replace('\0', "\u{fffd}");
        Self { kind: ReportKind::Fail { retry: true }, text: Some(error), may_be_quoted: false, exit_status: None }
    }

    pub(crate) fn failed_for_good(error: &str) -> Self {
        Self { kind: ReportKind::Fail { retry: false }, ..Self::failed(error) }
    }

    pub(crate) fn released(delay: Duration, backpressure: bool) -> Self {
        Self {
            kind: ReportKind::Release { delay: delay.min(MAX_DELAY), backpressure },
            text: None,
            may_be_quoted: false,
            exit_status: None,
        }
    }

    /// Released without having run, by a worker that still takes jobs.
    pub(crate) fn unstarted() -> Self {
        Self::released(Duration::ZERO, false)
    }

    /// Released for another worker to take.
    pub(crate) fn handed_back() -> Self {
        Self::released(Duration::ZERO, true)
    }

    /// The nearest outcome that Postgres will take, now that it has refused this one.
    pub(crate) fn after_refusal(&self, refusal: &Error) -> Self {
        let text = self.text.as_deref().unwrap_or_default();
        let nearest = match self.kind {
            ReportKind::Complete if self.may_be_quoted => Self::completed(text),
            ReportKind::Complete => Self::failed_for_good(&format!("the result cannot be stored: {refusal}")),
            // Every database encoding has ASCII.
            ReportKind::Fail { .. } => Self { kind: self.kind, ..Self::failed(&text.escape_default().to_string()) },
            ReportKind::Release { .. } => Self::failed(&format!("the job cannot be released: {refusal}")),
        };
        Self { exit_status: self.exit_status, ..nearest }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.text.as_ref().map_or(0, String::len)
    }
}

/// `result` as JSON, or `None` for null, which need not be sent.
pub(crate) fn result_text(result: impl Serialize) -> Result<Option<String>> {
    let text = serde_json::to_string(&result)
        .map_err(|error| Error::InvalidArgument(format!("the result cannot be written as JSON: {error}")))?;
    if text.len() > MAX_RESULT_BYTES {
        return Err(Error::LimitExceeded(format!("the result has {} bytes; the limit is 16 MiB", text.len())));
    }
    Ok((text != "null").then_some(text))
}
