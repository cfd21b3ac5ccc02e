//! What a handler knows of its attempt, and what it can do about it.

mod batches;
mod checkpoints;
mod host;
#[cfg(feature = "tracing-layer")]
mod job_log_layer;
pub(super) mod log_and_progress;
mod readiness;
mod stops;

use std::{
    collections::BTreeMap,
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use serde::{Serialize, de::DeserializeOwned};
use sqlx::PgConnection;
use tokio_util::sync::CancellationToken;

pub(crate) use self::host::{Database, FakeDatabase, Host, Stored};
#[cfg(feature = "tracing-layer")]
pub use self::job_log_layer::JobLogLayer;
use super::{
    StopReason,
    attempts::outcome::{HandlerRequest, result_text},
    recorder::Recording,
};
use crate::{
    AssignmentId, Error, JobId, LabelValue, Peer, Result,
    store::worker::{
        assignments::{self, Assignment},
        registration, reports,
    },
};

/// A handler's view of the attempt that it is running. Clones are cheap.
///
/// ```
/// # use std::time::Duration;
/// # #[derive(serde::Serialize, serde::Deserialize)]
/// # struct Poll { url: String }
/// # async fn is_ready(_: &str) -> anyhow::Result<bool> { Ok(true) }
/// async fn poll(job: Poll, context: slotwise::Context) -> anyhow::Result<()> {
///     if !job.url.starts_with("https://") {
///         return Err(context.give_up(anyhow::anyhow!("{} is not an https URL", job.url)));
///     }
///     tokio::select! {
///         ready = is_ready(&job.url) => if ready? { Ok(()) } else { Err(context.snooze(Duration::from_secs(30))) },
///         () = context.cancelled() => anyhow::bail!("stopped"),
///     }
/// }
/// ```
#[derive(Clone)]
pub struct Context(Arc<Attempt>);

struct Attempt {
    assignment: Assignment,
    host: Arc<Host>,
    /// Made on first use, since most short jobs never look at it.
    stop: OnceLock<CancellationToken>,
    /// Set before `stop` is cancelled.
    stop_reason: OnceLock<StopReason>,
    completed_in_transaction: AtomicBool,
    recording: Recording,
    readiness: OnceLock<Box<readiness::LastSaid>>,
}

impl Context {
    pub(crate) fn new(assignment: Assignment, host: Arc<Host>, stop: Option<(CancellationToken, StopReason)>) -> Self {
        let (stop, stop_reason) = stop.map(|(token, reason)| (token.into(), reason.into())).unwrap_or_default();
        let (completed_in_transaction, recording, readiness) = Default::default();
        Self(Arc::new(Attempt { assignment, host, stop, stop_reason, completed_in_transaction, recording, readiness }))
    }

    /// The job's id, the same in every attempt.
    pub fn job_id(&self) -> JobId {
        self.assignment().job
    }

    /// The id of this assignment, which no other attempt or gang member shares.
    pub fn assignment_id(&self) -> AssignmentId {
        self.assignment().id
    }

    /// The number of this attempt, from 1. The members of a gang share it.
    pub fn attempt(&self) -> u32 {
        self.assignment().attempt
    }

    /// How many more attempts the job gets if this one fails.
    pub fn attempts_left(&self) -> u32 {
        self.assignment().attempts_left
    }

    /// The job's queue.
    pub fn queue(&self) -> &str {
        &self.assignment().queue
    }

    /// The name of the worker that runs this attempt.
    pub fn worker(&self) -> &str {
        &self.0.host.name
    }

    /// The job's metadata, if it was enqueued with any.
    pub fn metadata<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.assignment().metadata.as_deref().map(|text| decode("the metadata", text)).transpose()
    }

    /// When the job's `timeout` runs out. It is measured by the database, and so right on a machine whose clock is not.
    pub fn deadline(&self) -> Option<Instant> {
        self.assignment().deadline
    }

    /// The names of the units of `resource` that this attempt holds, such as `["0", "1"]` of `"gpu"`.
    pub fn devices(&self, resource: &str) -> &[String] {
        self.assignment().devices.get(resource).map_or(&[], Vec::as_slice)
    }

    /// The fraction of its unit of `resource` that this attempt holds, or `None` if it asked for whole units or none.
    ///
    /// Nothing enforces a share: the handler must keep within it.
    pub fn share(&self, resource: &str) -> Option<f64> {
        self.assignment().shares.get(resource).copied()
    }

    /// Which member of its gang this is, from 0, or `None` outside a gang.
    pub fn member(&self) -> Option<usize> {
        self.assignment().member
    }

    /// Where each member of the gang runs, by member and with this one among them. Empty outside a gang.
    pub fn peers(&self) -> &[Peer] {
        &self.assignment().peers
    }

    /// The error to return to run the job again after `delay`, without using up an attempt.
    pub fn snooze(&self, delay: Duration) -> anyhow::Error {
        HandlerRequest::Snooze(delay).into()
    }

    /// The error to return when this worker is overloaded. The job goes back without using up an attempt, and the
    /// worker gets no more until it finishes another or 5 seconds pass.
    pub fn backpressure(&self) -> anyhow::Error {
        HandlerRequest::Backpressure.into()
    }

    /// The error to return to fail the job for good, whatever attempts it has left.
    pub fn give_up(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        HandlerRequest::GiveUp(error.into()).into()
    }

    /// The results of the jobs that this one depends on.
    pub async fn parent_results<T: DeserializeOwned>(&self) -> Result<BTreeMap<JobId, T>> {
        let results = match &self.0.host.database {
            Database::Real { pool, statements } => {
                assignments::parent_results(&mut *pool.acquire().await?, *statements, self.job_id()).await?
            }
            Database::Fake(fake) => fake.parent_results.clone(),
        };
        results.iter().map(|(job, text)| Ok((*job, decode(format_args!("the result of job {job}"), text)?))).collect()
    }

    /// Completes the job in the handler's own transaction, so that its writes commit exactly once.
    ///
    /// [`Error::AssignmentLost`] means that another attempt may be running: roll back, as `?` does. If the transaction
    /// commits, the handler's return value is ignored. If it does not, the attempt fails even if the handler returns
    /// `Ok`. The log and the progress so far are sent first; what follows is lost if the transaction commits.
    ///
    /// ```
    /// async fn credit(account: i64, pool: sqlx::PgPool, context: slotwise::Context) -> anyhow::Result<()> {
    ///     let mut transaction = pool.begin().await?;
    ///     let update = sqlx::query("update account set credit = credit + 1 where id = $1").bind(account);
    ///     update.execute(&mut *transaction).await?;
    ///     context.complete_in(&mut transaction, "credited").await?;
    ///     Ok(transaction.commit().await?)
    /// }
    /// ```
    pub async fn complete_in(&self, transaction: &mut PgConnection, result: impl Serialize) -> Result<()> {
        let result = result_text(result)?;
        let Database::Real { statements, .. } = self.0.host.database else { return Ok(()) };
        self.0.host.recorder.flush(self.assignment_id(), &self.0.recording).await;
        self.0.completed_in_transaction.store(true, Relaxed);
        let accepted = reports::complete(transaction, statements, self.0.host.id, self.assignment_id(), result).await?;
        accepted.then_some(()).ok_or(Error::AssignmentLost(self.job_id()))
    }

    /// Replaces the worker's labels, as a daemon may once it has loaded a model. They last until it registers again.
    pub async fn set_labels(
        &self,
        labels: impl IntoIterator<Item = (impl Into<String>, impl Into<LabelValue>)>,
    ) -> Result<()> {
        let labels = labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let Database::Real { pool, statements } = &self.0.host.database else { return Ok(()) };
        registration::set_labels(&mut *pool.acquire().await?, *statements, self.0.host.id, &labels).await
    }

    pub(crate) fn assignment(&self) -> &Assignment {
        &self.0.assignment
    }

    /// Ends the log and the progress, and says whether the report must wait for some of them.
    pub(super) fn end_recording(&self) -> bool {
        self.0.host.recorder.end(self.assignment_id(), &self.0.recording)
    }

    pub(super) fn completed_in_transaction(&self) -> bool {
        self.0.completed_in_transaction.load(Relaxed)
    }
}

fn decode<T: DeserializeOwned>(what: impl fmt::Display, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::InvalidArgument(format!("{what} cannot be decoded: {error}")))
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Context");
        fields.field("job_id", &self.job_id()).field("attempt", &self.attempt()).finish_non_exhaustive()
    }
}
