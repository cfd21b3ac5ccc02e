//! Describes a job before it is enqueued.

pub(crate) mod arguments;
mod declare;
mod new_job;
mod options;
mod values;
pub(crate) mod words;

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};

use self::options::job_methods;
pub(crate) use self::options::{Arguments, with_option_fields};
pub use self::{
    new_job::NewJob,
    values::{LabelValue, Quantity},
    words::{JobState, OnConflict, Outcome, RunIf, Sticky, UniqueUntil},
};

/// The most that a jsonb value holds.
pub(crate) const MAX_JSONB_BYTES: usize = 256 << 20;

/// `enqueue_many` checks this too, but an endless iterator would never get there.
pub(crate) const MAX_LIST_JOBS: usize = 100_000;
use crate::JobId;

/// A kind of job. The value, as JSON, is the job's payload.
///
/// Give it a `KIND`, and [`defaults`](Job::defaults) if you like. The other methods start a [`NewJob`].
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use slotwise::{Job, NewJob};
///
/// #[derive(Serialize, Deserialize)]
/// struct Embed {
///     document: i64,
/// }
///
/// impl Job for Embed {
///     const KIND: &str = "embed";
///
///     fn defaults(&self, job: NewJob) -> NewJob {
///         job.resource("gpu", 1).unique_key(self.document.to_string())
///     }
/// }
///
/// let job = Embed { document: 7 }.requires("vram>=40").sticky_key("model-a");
/// ```
pub trait Job: Serialize + DeserializeOwned + Send + 'static {
    /// The name that workers handle these jobs by. Stored jobs keep it, so keep it when you rename the type.
    const KIND: &str;

    /// Sets the options that every job of this type starts with. Options set on one job apply after these.
    fn defaults(&self, job: NewJob) -> NewJob {
        job
    }

    job_methods!();
}

impl<J: Job> From<J> for NewJob {
    fn from(job: J) -> Self {
        job.defaults(Self::new(J::KIND, &job))
    }
}
