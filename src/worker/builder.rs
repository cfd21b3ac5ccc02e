//! Describes a worker, and runs it.

use std::{fmt, sync::Arc, time::Duration};

use serde::Serialize;
use sqlx::PgPool;
use tokio_util::sync::CancellationToken;

use super::{
    Context,
    attempts::handler::{Handler, erase},
    settings::{Prefetch, Settings},
    supervisor,
};
use crate::{Job, LabelValue, Quantity, Result};

/// A member of the fleet, which runs a handler for each job that a scheduler places on it.
///
/// ```
/// use slotwise::{CancellationToken, Job, Worker};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Embed {
///     document: i64,
/// }
///
/// impl Job for Embed {
///     const KIND: &str = "embed";
/// }
///
/// async fn work(pool: sqlx::PgPool, shutdown: CancellationToken) -> slotwise::Result<()> {
///     Worker::builder("gpu-1")
///         .slots(8)
///         .label("vram", 80)
///         .devices("gpu", ["0", "1"])
///         .handle(|job: Embed, context| async move {
///             Ok(format!("embedded {} on {:?}", job.document, context.devices("gpu")))
///         })
///         .run(pool, shutdown)
///         .await
/// }
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Worker;

impl Worker {
    /// Starts to describe a worker. Keep `name` across restarts: sticky jobs and draining go by it. Registering a name
    /// that is in use replaces its holder at once, unless you [`take_over`](WorkerBuilder::take_over).
    pub fn builder(name: impl Into<String>) -> WorkerBuilder {
        WorkerBuilder(Settings::new(name.into()))
    }
}

/// The description of a [`Worker`]. No setting fails: [`run`](Self::run) checks them all, and names the one it refuses.
#[derive(Clone)]
#[must_use = "a worker does nothing until it is run"]
pub struct WorkerBuilder(Settings);

impl WorkerBuilder {
    /// Changes the name, to make several workers from clones of one description.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.0.registration.name = name.into();
        self
    }

    /// Lets a live holder of the name finish its jobs, rather than replace it at once; off by default.
    ///
    /// That worker gets nothing new, and its [`run`](Self::run) returns `Ok` once it holds nothing. Until then, the
    /// slots, resources and devices that it holds are taken from this worker's. Both must be in the same pool.
    pub fn take_over(mut self, take_over: bool) -> Self {
        self.0.registration.take_over = take_over;
        self
    }

    /// How many slots the worker has; 1 by default. A job takes one unless it asks for more.
    pub fn slots(mut self, slots: u32) -> Self {
        self.0.slots = slots;
        self
    }

    /// Registers so many more slots than it runs at once, so that very short jobs wait in the worker's memory.
    ///
    /// A job that waits there counts as running: it holds its resources and its `timeout` runs.
    pub fn prefetch(mut self, jobs: u32) -> Self {
        self.0.prefetch = Prefetch::Fixed(jobs);
        self
    }

    /// Prefetches as many jobs as it starts in a tenth of a second, for as long as its jobs are short.
    ///
    /// A job that has waited half a second is handed back without charge. Jobs with a `timeout`, resources or several
    /// slots, gangs and daemons are never prefetched. This replaces a number given to [`prefetch`](Self::prefetch).
    pub fn auto_prefetch(mut self) -> Self {
        self.0.prefetch = Prefetch::Auto;
        self
    }

    /// Adds a label, for selectors to match.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<LabelValue>) -> Self {
        self.0.registration.labels.insert(key.into(), value.into());
        self
    }

    /// Declares an amount of a resource, which running jobs share.
    pub fn resource(mut self, name: impl Into<String>, amount: impl Into<Quantity>) -> Self {
        self.0.registration.resources.insert(name.into(), amount.into());
        self
    }

    /// Declares a resource whose units have names. A handler learns which it got from [`Context::devices`].
    pub fn devices(mut self, resource: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.registration.devices.insert(resource.into(), names.into_iter().map(Into::into).collect());
        self
    }

    /// Declares the memory of a device's units: one size for all, such as `["24Gi"]`, or one for each in their order.
    ///
    /// A job that asks for `gpu.memory` then gets that share of one unit of `gpu`.
    pub fn device_memory(
        mut self,
        resource: impl Into<String>,
        sizes: impl IntoIterator<Item = impl Into<Quantity>>,
    ) -> Self {
        self.0.registration.device_memory.insert(resource.into(), sizes.into_iter().map(Into::into).collect());
        self
    }

    /// Declares these as the device `gpu`, with their memory, and adds the labels `gpu_model`, `vram` and `gpu_mig`.
    ///
    /// Units are named by their UUIDs. A label or a memory that you give yourself wins, before or after this call.
    #[cfg(feature = "detect-gpus")]
    pub fn gpus(mut self, gpus: &super::DetectedGpus) -> Self {
        use super::detected_gpus::DEVICE;

        for (key, value) in gpus.labels() {
            self.0.registration.labels.entry(key).or_insert(value);
        }
        if let Some(sizes) = gpus.memory() {
            let sizes = sizes.into_iter().map(Quantity::from).collect();
            self.0.registration.device_memory.entry(DEVICE.to_owned()).or_insert(sizes);
        }
        self.devices(DEVICE, gpus.names())
    }

    /// Serves only these queues, rather than all of its pool.
    pub fn queues(mut self, queues: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.registration.queues = Some(queues.into_iter().map(Into::into).collect());
        self
    }

    /// The pool of workers to join, rather than `default`.
    pub fn pool(mut self, pool: impl Into<String>) -> Self {
        self.0.registration.pool = pool.into();
        self
    }

    /// Where the other members of a gang can reach this worker. They find it in [`Context::peers`].
    pub fn address(mut self, address: impl Into<String>) -> Self {
        self.0.registration.address = Some(address.into());
        self
    }

    /// Anything for operators to see in the `workers` view, such as a version.
    pub fn metadata(mut self, metadata: serde_json::Value) -> Self {
        self.0.registration.metadata = Some(metadata);
        self
    }

    /// Reports measured use of resources with every heartbeat. A worker that uses most of one takes no more jobs.
    ///
    /// `measure` runs on the thread that sends heartbeats, so it must be quick.
    pub fn usage<Usage, Name, Amount>(mut self, measure: impl Fn() -> Usage + Send + Sync + 'static) -> Self
    where
        Usage: IntoIterator<Item = (Name, Amount)>,
        Name: Into<String>,
        Amount: Into<Quantity>,
    {
        let convert = |(name, amount): (Name, Amount)| (name.into(), amount.into());
        self.0.usage = Some(Arc::new(move || measure().into_iter().map(convert).collect()));
        self
    }

    /// Uses no `LISTEN` and no named statements, so that it works through a transaction-mode pooler.
    pub fn poll_only(mut self, poll_only: bool) -> Self {
        self.0.poll_only = poll_only;
        self
    }

    /// How long handlers have to finish at shutdown, before they are told to stop; 10 seconds by default.
    pub fn grace_period(mut self, grace_period: Duration) -> Self {
        self.0.grace_period = grace_period;
        self
    }

    /// How long a handler has to end once it is told to stop, for whatever reason, before it is aborted.
    ///
    /// By default that is the grace period, but at most 2 seconds for the stops at the end of a shutdown's grace period.
    /// Keep it below the pool's `stop_timeout`.
    pub fn kill_after(mut self, kill_after: Duration) -> Self {
        self.0.registration.kill_after = Some(kill_after);
        self
    }

    /// Shuts down with no grace period when `force` is cancelled: handlers are aborted and their jobs released.
    pub fn force_shutdown_on(mut self, force: CancellationToken) -> Self {
        self.0.force = force;
        self
    }

    /// Handles the jobs of type `J`. `Ok` completes a job with that result; an error or a panic fails the attempt.
    pub fn handle<J, Running, R>(self, handler: impl Fn(J, Context) -> Running + Send + Sync + 'static) -> Self
    where
        J: Job,
        Running: Future<Output = anyhow::Result<R>> + Send + 'static,
        R: Serialize + 'static,
    {
        self.handle_kind(J::KIND, erase(handler))
    }

    pub(crate) fn handle_kind(mut self, kind: &str, handler: Handler) -> Self {
        if self.0.handlers.insert(kind.to_owned(), handler).is_some() {
            self.0.problem = Some(format!("the kind {kind:?} is handled twice"));
        }
        self
    }

    /// Registers, and works until `shutdown` is cancelled. Then it takes no more jobs, finishes what it can within the
    /// grace period, releases the rest and deregisters. Dropping the future forces the shutdown.
    ///
    /// It also returns `Ok`, without cancelling `shutdown`, when it was [taken over](Self::take_over) and its jobs have
    /// ended.
    ///
    /// Handlers run on the caller's runtime. The worker opens up to four connections of its own, with the settings of
    /// `pool`.
    ///
    /// # Errors
    ///
    /// At the start, if a setting is refused or the database is unreachable or not migrated. Later it outlasts outages
    /// and evictions, and fails only for what will not pass, such as [`Error::Replaced`](crate::Error::Replaced).
    pub async fn run(self, pool: PgPool, shutdown: CancellationToken) -> Result<()> {
        supervisor::run(self.0, pool, shutdown).await
    }

    /// For handlers that end by themselves once [`Context::time_to_abort`] has come.
    #[cfg(feature = "cli")]
    pub(crate) fn leave_aborts_to_handlers(mut self) -> Self {
        self.0.handlers_abort_themselves = true;
        self
    }

    /// How long a supervisor should let the worker's shutdown take.
    pub(crate) fn longest_shutdown(&self) -> Duration {
        self.0.longest_shutdown()
    }

    /// What the worker would register.
    pub(crate) fn registration(&self) -> Result<crate::store::worker::registration::Registration> {
        self.0.full_registration()
    }
}

impl fmt::Debug for WorkerBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("WorkerBuilder");
        fields.field("name", &self.0.registration.name).field("kinds", &self.0.handlers.keys()).finish_non_exhaustive()
    }
}
