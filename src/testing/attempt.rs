//! Runs a handler without a database.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Instant};

use serde::Serialize;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Outcome, Recorded};
use crate::{
    AssignmentId, Context, Job, JobId, JobState, Peer, StopReason, WorkerId,
    store::{batch_results::Undecoded, worker::assignments::Assignment},
    worker::{
        attempts::{
            handler::{catch_panic, decode},
            outcome,
        },
        context::{Database, FakeDatabase, Host, Stored},
    },
};

/// An attempt that is made up, to run a handler without a database. By default it is the first of 20.
///
/// [`Context::complete_in`] and [`Context::set_labels`] do nothing in it, and succeed.
/// [`Context::save_checkpoint_in`] saves at once, whatever becomes of the transaction.
///
/// ```
/// use slotwise::{Context, Job, testing::{Attempt, Outcome}};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Train;
///
/// impl Job for Train {
///     const KIND: &str = "train";
/// }
///
/// async fn train(_: Train, context: Context) -> anyhow::Result<usize> {
///     Ok(context.devices("gpu").len())
/// }
///
/// # #[tokio::main] async fn main() {
/// let outcome = Attempt::new().devices("gpu", ["0", "1"]).run(Train, train).await;
/// assert_eq!(outcome, Outcome::Completed(2.into()));
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Attempt {
    assignment: Assignment,
    parent_results: Vec<(JobId, String)>,
    batch_results: BTreeMap<JobId, Undecoded>,
    checkpoints: BTreeMap<String, String>,
    stop: CancellationToken,
    stop_reason: StopReason,
}

impl Attempt {
    /// The first attempt at job 1, in the queue `default`.
    pub fn new() -> Self {
        let assignment = Assignment {
            id: AssignmentId(1),
            job: JobId(1),
            attempt: 1,
            attempts_left: 19,
            queue: "default".to_owned(),
            kind: String::new(),
            payload: String::new(),
            metadata: None,
            deadline: None,
            devices: Default::default(),
            shares: Default::default(),
            member: None,
            peers: Vec::new(),
            batch: None,
            after_batch: None,
        };
        let (parent_results, batch_results, checkpoints, stop) = Default::default();
        Self { assignment, parent_results, batch_results, checkpoints, stop, stop_reason: StopReason::Cancelled }
    }

    /// Sets [`Context::job_id`].
    pub fn job_id(mut self, job: impl Into<JobId>) -> Self {
        self.assignment.job = job.into();
        self
    }

    /// Sets [`Context::attempt`] and [`Context::attempts_left`].
    pub fn number(mut self, attempt: u32, attempts_left: u32) -> Self {
        (self.assignment.attempt, self.assignment.attempts_left) = (attempt, attempts_left);
        self
    }

    /// Sets [`Context::queue`].
    pub fn queue(mut self, queue: impl Into<String>) -> Self {
        self.assignment.queue = queue.into();
        self
    }

    /// Sets [`Context::metadata`].
    pub fn metadata(mut self, metadata: impl Serialize) -> Self {
        self.assignment.metadata = Some(json_text("the metadata", metadata));
        self
    }

    /// Sets [`Context::deadline`]. Nothing happens when it passes.
    pub fn deadline(mut self, deadline: Instant) -> Self {
        self.assignment.deadline = Some(deadline);
        self
    }

    /// Sets [`Context::devices`] for one resource.
    pub fn devices(mut self, resource: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.assignment.devices.insert(resource.into(), names.into_iter().map(Into::into).collect());
        self
    }

    /// Sets [`Context::share`] for one resource.
    pub fn share(mut self, resource: impl Into<String>, fraction: f64) -> Self {
        self.assignment.shares.insert(resource.into(), fraction);
        self
    }

    /// Makes it that `member` of a gang whose members are at these `addresses`, each a `host` or a `host:port`.
    pub fn gang(mut self, member: usize, addresses: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let peer = |(number, address): (usize, String)| {
            let host = address.rsplit_once(':').map_or(&*address, |(host, _)| host).trim_matches(['[', ']']).to_owned();
            Peer { worker: format!("test-{number}"), address: Some(address), host: Some(host), port: Some(20_000) }
        };
        self.assignment.peers = addresses.into_iter().map(Into::into).enumerate().map(peer).collect();
        self.assignment.member = Some(member);
        self
    }

    /// Adds to [`Context::parent_results`].
    pub fn parent_result(mut self, parent: impl Into<JobId>, result: impl Serialize) -> Self {
        self.parent_results.push((parent.into(), json_text("the parent's result", result)));
        self
    }

    /// Sets [`Context::batch`].
    pub fn batch(mut self, name: impl Into<String>) -> Self {
        self.assignment.batch = Some(name.into());
        self
    }

    /// Sets [`Context::after_batch`]. Without it, an attempt that has batch results waited for the batch `test`.
    pub fn after_batch(mut self, name: impl Into<String>) -> Self {
        self.assignment.after_batch = Some(name.into());
        self
    }

    /// Adds a job that completed to [`Context::batch_results`].
    pub fn batch_result(self, job: impl Into<JobId>, result: impl Serialize) -> Self {
        let result = Some(json_text("the batch's result", result));
        self.waited_for(Undecoded { job_id: job.into(), state: JobState::Completed, result, error: None })
    }

    /// Adds a job that failed to [`Context::batch_results`].
    pub fn batch_failure(self, job: impl Into<JobId>, error: impl Into<String>) -> Self {
        let error = Some(error.into());
        self.waited_for(Undecoded { job_id: job.into(), state: JobState::Failed, result: None, error })
    }

    fn waited_for(mut self, job: Undecoded) -> Self {
        self.assignment.after_batch.get_or_insert_with(|| "test".to_owned());
        self.batch_results.insert(job.job_id, job);
        self
    }

    /// Begins with this [checkpoint](Context::checkpoint), or with the [step](Context::step) of this name done.
    pub fn checkpoint(mut self, name: impl Into<String>, value: impl Serialize) -> Self {
        self.checkpoints.insert(name.into(), json_text("the checkpoint", value));
        self
    }

    /// Begins with the checkpoints that an `earlier` attempt left.
    pub fn resume(self, earlier: &Recorded) -> Self {
        earlier.checkpoints.iter().fold(self, |attempt, (name, value)| attempt.checkpoint(name, value))
    }

    /// Begins with the handler told to stop, for this [reason](Context::stop_reason).
    pub fn stopped(self, reason: StopReason) -> Self {
        let stop = CancellationToken::new();
        stop.cancel();
        self.stop_on_with_reason(stop, reason)
    }

    /// As [`stop_on`](Self::stop_on), with another [reason](Context::stop_reason) than that the job was cancelled.
    pub fn stop_on_with_reason(self, stop: CancellationToken, reason: StopReason) -> Self {
        Self { stop, stop_reason: reason, ..self }
    }

    /// Tells the handler to stop when `stop` is cancelled. It is never aborted.
    pub fn stop_on(mut self, stop: CancellationToken) -> Self {
        self.stop = stop;
        self
    }

    /// Runs `handler` on `job`, which goes through JSON on the way as a real one does.
    pub async fn run<J, Running, R>(self, job: J, handler: impl FnOnce(J, Context) -> Running) -> Outcome
    where
        J: Job,
        Running: Future<Output = anyhow::Result<R>>,
        R: Serialize,
    {
        self.record(job, handler).await.outcome
    }

    /// As [`run`](Self::run), and also returns the log, the progress, the checkpoints and the readiness.
    pub async fn record<J, Running, R>(self, job: J, handler: impl FnOnce(J, Context) -> Running) -> Recorded
    where
        J: Job,
        Running: Future<Output = anyhow::Result<R>>,
        R: Serialize,
    {
        let Self { assignment, parent_results, batch_results, checkpoints, stop, stop_reason } = self;
        let stored = Stored { checkpoints, ..Stored::default() }.into();
        let fake =
            Arc::new(FakeDatabase { parent_results, batch_results: batch_results.into_values().collect(), stored });
        let payload = json_text("the job", &job);
        let host = Host {
            id: WorkerId(Uuid::nil()),
            name: format!("test-{}", assignment.member.unwrap_or(0)),
            shutdown: CancellationToken::new(),
            database: Database::Fake(fake.clone()),
            abort: Default::default(),
            recorder: Default::default(),
        };
        let context = Context::new(assignment, Arc::new(host), Some((stop.child_token(), stop_reason)));
        let attempt = async {
            match decode(&payload) {
                Ok(job) => outcome::Outcome::of(handler(job, context.clone()).await),
                Err(outcome) => outcome,
            }
        };
        #[cfg(feature = "tracing-layer")]
        let attempt = crate::JobLogLayer::scope(&context, attempt);
        let outcome = catch_panic(attempt).await;
        Recorded::of(outcome, std::mem::take(&mut *fake.stored()))
    }
}

impl Default for Attempt {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Attempt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Attempt");
        fields.field("job_id", &self.assignment.job).field("attempt", &self.assignment.attempt).finish_non_exhaustive()
    }
}

fn json_text(what: &str, value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_else(|error| panic!("{what} cannot be written as JSON: {error}"))
}
