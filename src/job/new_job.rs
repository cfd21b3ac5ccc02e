//! A job and its options, ready to enqueue.

use std::{fmt, time::Duration};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{
    options::{Arguments, builder_methods},
    values::Quantity,
};
use crate::{Error, JobId, Result};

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
    arguments: Box<Arguments>,
}

impl NewJob {
    /// A job of any kind, with anything that serialises to JSON as its payload.
    pub fn new(kind: impl Into<String>, payload: impl Serialize) -> Self {
        Self { arguments: Box::new(Arguments::new(kind.into(), payload)) }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn with_payload(mut self, payload: impl Serialize) -> Self {
        self.arguments.set_payload(payload);
        self
    }

    #[cfg(feature = "cli")]
    pub(crate) fn edits_holder(&self) -> bool {
        self.arguments.edits_holder()
    }

    pub(crate) fn into_arguments(self) -> Result<Arguments> {
        if let Some((argument, bytes)) = self.arguments.unsendable() {
            return Err(Error::LimitExceeded(format!("{argument} has {bytes} bytes; the limit is 16 MiB")));
        }
        match self.arguments.problem {
            None => Ok(*self.arguments),
            Some(problem) => Err(Error::InvalidArgument(problem)),
        }
    }
}

/// The options.
impl NewJob {
    builder_methods!();
}

/// Leaves out the payload, which does not belong in a log.
impl fmt::Debug for NewJob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("NewJob").field("kind", &self.arguments.kind).finish_non_exhaustive()
    }
}
