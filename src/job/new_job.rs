//! A job and its options, ready to enqueue.

use std::fmt;

use serde::Serialize;
use serde_json::value::RawValue;

use super::arguments::Arguments;
use crate::{Error, Result};

/// A job and its options, ready to enqueue.
///
/// Start one from a [`Job`](crate::Job), or with [`NewJob::new`] for a kind that has no Rust type. Setting an option
/// never fails: enqueueing checks them all, and names the one it refuses.
///
/// ```
/// use std::time::Duration;
///
/// let job = slotwise::NewJob::new("transcode", serde_json::json!({"video": 42}))
///     .requires("zone in (a,b)")
///     .prefers("spot", 50)
///     .resource("memory", "4Gi")
///     .timeout(Duration::from_secs(600));
/// ```
#[derive(Clone)]
#[must_use = "a job does nothing until it is enqueued"]
pub struct NewJob {
    pub(super) arguments: Box<Arguments>,
    /// Kept until the job is enqueued, so that building one needs no `?`.
    problem: Option<String>,
}

impl NewJob {
    /// A job of any kind, with anything that serialises to JSON as its payload.
    pub fn new(kind: impl Into<String>, payload: impl Serialize) -> Self {
        let arguments = Arguments { kind: kind.into(), ..Arguments::default() };
        let mut job = Self { arguments: Box::new(arguments), problem: None };
        job.arguments.payload = job.json("payload", payload);
        job
    }

    pub(super) fn json(&mut self, argument: &str, value: impl Serialize) -> Option<Box<RawValue>> {
        serde_json::value::to_raw_value(&value)
            .map_err(|error| self.problem = Some(format!("{argument} cannot be written as JSON: {error}")))
            .ok()
    }

    pub(crate) fn into_arguments(self) -> Result<Arguments> {
        match self.problem {
            None => Ok(*self.arguments),
            Some(problem) => Err(Error::InvalidArgument(problem)),
        }
    }
}

/// Leaves out the payload, which does not belong in a log.
impl fmt::Debug for NewJob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("NewJob").field("kind", &self.arguments.kind).finish_non_exhaustive()
    }
}
