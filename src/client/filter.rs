//! Chooses jobs to list, cancel or retry.

use serde_json::{Map, Value};

use crate::{Error, JobId, JobState, Result, job::arguments::int};

/// Chooses jobs to list, cancel or retry. All of its conditions must hold.
///
/// ```
/// use slotwise::{JobFilter, JobState};
///
/// let failed_mail = JobFilter::all().queue("mail").state(JobState::Failed);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct JobFilter(Map<String, Value>);

impl JobFilter {
    /// Every job, until a condition is added.
    pub fn all() -> Self {
        Self::default()
    }

    /// Jobs in this queue.
    pub fn queue(self, queue: impl Into<String>) -> Self {
        self.with("queue", queue.into())
    }

    /// Jobs of this kind.
    pub fn kind(self, kind: impl Into<String>) -> Self {
        self.with("kind", kind.into())
    }

    /// Jobs in this state.
    pub fn state(self, state: JobState) -> Self {
        self.with("state", state.as_str())
    }

    /// Jobs of this tenant.
    pub fn tenant(self, tenant: impl Into<String>) -> Self {
        self.with("tenant", tenant.into())
    }

    /// Jobs that run on the worker of this name, or ended there. Only for listing.
    pub fn worker(self, name: impl Into<String>) -> Self {
        self.with("worker", name.into())
    }

    /// Jobs older than this one: pass the last of a page to get the next. Only for listing.
    pub fn before(self, job: JobId) -> Self {
        self.with("before", i64::from(job))
    }

    /// At most this many jobs instead of 50. Only for listing.
    pub fn limit(self, jobs: u32) -> Self {
        self.with("limit", int(jobs))
    }

    /// Lists `null` for payloads and results, which may be 16 MiB each. Only for listing.
    pub fn without_payloads(self) -> Self {
        self.with("without_payloads", true)
    }

    /// Lists no metadata, which may be 16 MiB too. Only for listing.
    pub fn without_metadata(self) -> Self {
        self.with("without_metadata", true)
    }

    fn with(mut self, condition: &str, value: impl Into<Value>) -> Self {
        self.0.insert(condition.to_owned(), value.into());
        self
    }

    pub(super) fn for_listing(self) -> Value {
        self.0.into()
    }

    /// To ignore a condition would change more jobs than were asked for.
    pub(super) fn for_changing(self) -> Result<Value> {
        match ["worker", "before", "limit"].into_iter().find(|condition| self.0.contains_key(*condition)) {
            None => Ok(self.0.into()),
            Some(condition) => Err(Error::InvalidArgument(format!(
                "{condition} is only for listing; cancel and retry jobs by queue, kind, state and tenant"
            ))),
        }
    }
}
