//! Runs a handler without a database.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    AssignmentId, Context, Job, JobId, Peer, WorkerId,
    store::worker::{assignments::Assignment, reports::ReportKind},
    worker::{
        context::{Database, Host},
        handler::{catch_panic, decode},
        outcome,
    },
};

/// An attempt that is made up, to run a handler without a database. By default it is the first of 20.
///
/// [`Context::complete_in`] and [`Context::set_labels`] do nothing in it, and succeed.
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
    stop: CancellationToken,
}

/// What a worker would report for a handler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It returned this result.
    Completed(Value),
    /// It returned this error or panicked, and the job is retried if it has attempts left.
    Failed(String),
    /// It [gave up](Context::give_up) with this error, or its result cannot be stored.
    GaveUp(String),
    /// It [snoozed](Context::snooze) for this long.
    Snoozed(Duration),
    /// It signalled [backpressure](Context::backpressure).
    Backpressure,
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
            member: None,
            peers: Vec::new(),
        };
        Self { assignment, parent_results: Vec::new(), stop: CancellationToken::new() }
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
        let Self { assignment, parent_results, stop } = self;
        let payload = json_text("the job", &job);
        let host = Host {
            id: WorkerId(Uuid::nil()),
            name: format!("test-{}", assignment.member.unwrap_or(0)),
            shutdown: CancellationToken::new(),
            database: Database::Absent { parent_results },
        };
        let context = Context::new(assignment, Arc::new(host), Some(stop.child_token()));
        let attempt = async {
            match decode(&payload) {
                Ok(job) => outcome::Outcome::of(handler(job, context).await),
                Err(outcome) => outcome,
            }
        };
        let outcome::Outcome { kind, text, .. } = catch_panic(attempt).await;
        match kind {
            ReportKind::Complete => {
                let result = serde_json::from_str(text.as_deref().unwrap_or("null"));
                Outcome::Completed(result.expect("the result cannot be read as a JSON value"))
            }
            ReportKind::Fail { retry: true } => Outcome::Failed(text.unwrap_or_default()),
            ReportKind::Fail { retry: false } => Outcome::GaveUp(text.unwrap_or_default()),
            ReportKind::Release { backpressure: true, .. } => Outcome::Backpressure,
            ReportKind::Release { delay, .. } => Outcome::Snoozed(delay),
        }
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
