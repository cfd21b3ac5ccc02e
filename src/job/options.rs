//! Every option of a job, declared once. `declare.rs` says what an entry holds, and what is made of it.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::{
    Postgres, Type,
    postgres::{PgArguments, PgTypeInfo},
    query::Query,
    types::Json,
};

use super::{
    arguments::{Interval, int},
    declare::declare_options,
    values::Quantity,
};
use crate::JobId;

declare_options! { job;
    queue: String {
        /// Puts the job in this queue instead of `default`. A queue needs no declaring.
        fn queue(queue: impl Into<String>) { Some(queue.into()) }
        /// Its queue.
        field: String
    }

    priority: i32 {
        /// Jobs with a higher priority go first. The default is 0.
        fn priority(priority: i32) { Some(priority) }
        /// Higher goes first.
        field: i32
    }

    run_at: DateTime<Utc> {
        /// Starts the job no earlier than `time`. Replaces a `delay`.
        fn run_at(time: impl Into<DateTime<Utc>>) {
            job.delay = None;
            Some(time.into())
        }
        /// When its latest attempt is or was due.
        field: DateTime<Utc>
    }

    delay: Interval {
        /// Starts the job no earlier than this long from now, by the database's clock. Replaces a `run_at`.
        fn delay(delay: Duration) {
            job.run_at = None;
            Some(Interval(delay))
        }
    }

    requires: String {
        /// Runs the job only on a worker whose labels meet `selector`, such as `"vram>=40, zone in (a,b), !spot"`.
        /// Each call adds to the earlier ones.
        fn requires(selector: impl Into<String>) {
            match (job.requires.take(), selector.into()) {
                (earlier, selector) if selector.trim().is_empty() => earlier,
                (Some(earlier), selector) => Some(earlier + ", " + &selector),
                (None, selector) => Some(selector),
            }
        }
        /// The selector that a worker must meet.
        field: Option<String>
    }

    prefers: Json<BTreeMap<String, i32>> {
        /// Adds `weight` to the score of the workers that meet `selector`. The highest score wins; a negative one
        /// never excludes.
        fn prefers(selector: impl Into<String>, weight: i32) {
            let mut weights = job.prefers.take().unwrap_or_default();
            weights.insert(selector.into(), weight);
            Some(weights)
        }
        /// The weight of each preferred selector.
        #[serde(default, deserialize_with = "weights")]
        field: Option<BTreeMap<String, i32>>
    }

    slots: i32 {
        /// Holds this many of a worker's slots instead of one.
        fn slots(slots: u32) { Some(int(slots)) }
        /// The slots that it holds.
        field: u32
    }

    resources: Json<BTreeMap<String, Quantity>> {
        /// Holds this much of a worker's resource, or this many of its devices, while the job runs.
        ///
        /// Less than 1 of a device, or an amount of `gpu.memory` where workers declare it, is a share of one unit.
        fn resource(name: impl Into<String>, quantity: impl Into<Quantity>) {
            let mut resources = job.resources.take().unwrap_or_default();
            resources.insert(name.into(), quantity.into());
            Some(resources)
        }
        /// The resources that it holds.
        field: Option<Needs>
    }

    gang: i32 {
        /// Places this many members at once or not at all, each with the job's slots and resources.
        fn gang(members: u32) { Some(int(members)) }
        /// How many members it has.
        field: Option<u32>
    }

    gang_spread: bool {
        /// Says whether each member of the gang needs a worker of its own. The default is `false`.
        fn gang_spread(spread: bool) { Some(spread) }
        /// Whether each member needs a worker of its own.
        field: bool
    }

    gang_within: String {
        /// Places all members of the gang on workers with one value of this label, such as `"rack"`.
        fn gang_within(label: impl Into<String>) { Some(label.into()) }
        /// The label of which all its members' workers have one value.
        field: Option<String>
    }

    sticky_key: String {
        /// Sends the job where the first job with this key was placed. Replaces a `sticky_worker`.
        fn sticky_key(key: impl Into<String>) {
            job.sticky_worker = None;
            Some(key.into())
        }
        /// The key whose home it goes to.
        field: Option<String>
    }

    sticky_worker: String {
        /// Sends the job to the worker of this name. Replaces a `sticky_key`.
        fn sticky_worker(name: impl Into<String>) {
            job.sticky_key = None;
            Some(name.into())
        }
        /// The worker that it goes to.
        field: Option<String>
    }

    sticky: String {
        /// Says whether a sticky job may go elsewhere when its home cannot take it. The default is
        /// [`Sticky::Soft`](crate::Sticky::Soft).
        fn sticky(sticky: crate::Sticky) { Some(sticky.to_string()) }
        /// Whether it may go elsewhere.
        field: crate::Sticky
    }

    sticky_wait: Interval {
        /// Lets a soft sticky job wait this long for a home that only lacks room. The default is not to wait.
        fn sticky_wait(wait: Duration) { Some(Interval(wait)) }
        /// How long it waits for a full home.
        #[serde(with = "seconds")]
        field: Duration
    }

    sticky_homes: i32 {
        /// Lets the sticky key have this many homes instead of one. It gets another when those that it has are full.
        fn sticky_homes(homes: u32) { Some(int(homes)) }
        /// How many homes it lets its key have.
        field: u32
    }

    unique_key: String {
        /// While a job of this kind holds `key`, enqueueing adds no job and returns that job's id. See `on_conflict`.
        fn unique_key(key: impl Into<String>) { Some(key.into()) }
        /// The key that only one job of its kind may hold.
        field: Option<String>
    }

    unique_until: String {
        /// Says when the unique key is free again. The default is
        /// [`UniqueUntil::Finished`](crate::UniqueUntil::Finished).
        fn unique_until(until: crate::UniqueUntil) { Some(until.to_string()) }
        /// When that key is free again.
        field: crate::UniqueUntil
    }

    on_conflict: String {
        /// Says what becomes of the job that holds the unique key. The default is
        /// [`OnConflict::Keep`](crate::OnConflict::Keep).
        fn on_conflict(action: crate::OnConflict) { Some(action.to_string()) }
        /// What its enqueue would have done to a holder of that key.
        field: crate::OnConflict
    }

    concurrency_key: String {
        /// Runs the jobs with this key one at a time in their pool, or `concurrency_limit` at a time.
        fn concurrency_key(key: impl Into<String>) { Some(key.into()) }
        /// The key by which running jobs are limited.
        field: Option<String>
    }

    concurrency_limit: i32 {
        /// Lets this many jobs with the same `concurrency_key` run at once.
        fn concurrency_limit(limit: u32) { Some(int(limit)) }
        /// How many with that key may run at once.
        field: u32
    }

    depends_on: Vec<JobId> {
        /// Runs the job once all of `jobs` have completed, and cancels it if one ends otherwise, unless `run_if` says
        /// something else. Each call adds to the earlier ones.
        fn depends_on(jobs: impl IntoIterator<Item = JobId>) {
            let mut parents = job.depends_on.take().unwrap_or_default();
            parents.extend(jobs);
            (!parents.is_empty()).then_some(parents)
        }
        /// The jobs that must complete first.
        field: Option<Vec<JobId>>
    }

    batch: String {
        /// Puts the job in the batch of this name, which needs no declaring.
        fn batch(name: impl Into<String>) { Some(name.into()) }
        /// The batch that it belongs to.
        field: Option<String>
    }

    after_batch: String {
        /// Blocks the job until no job of this batch is unfinished. An empty batch has ended, so enqueue the job with
        /// the batch's jobs or after them.
        fn after_batch(name: impl Into<String>) { Some(name.into()) }
        /// The batch that must end first.
        field: Option<String>
    }

    run_if: String {
        /// Says how the jobs of `depends_on` and `after_batch` must end for this one to run. Otherwise it is cancelled.
        /// The default is [`RunIf::Completed`](crate::RunIf::Completed).
        fn run_if(condition: crate::RunIf) { Some(condition.to_string()) }
        /// How the jobs that it waits for must end.
        field: crate::RunIf
    }

    timeout: Interval {
        /// Stops an attempt this long after its assignment.
        fn timeout(timeout: Duration) { Some(Interval(timeout)) }
        /// How long one attempt may take.
        #[serde(with = "seconds::optional")]
        field: Option<Duration>
    }

    schedule_timeout: Interval {
        /// Ends the job as `expired` if it has never been assigned this long after it was due.
        fn schedule_timeout(timeout: Duration) { Some(Interval(timeout)) }
        /// How long it may wait for its first assignment.
        #[serde(with = "seconds::optional")]
        field: Option<Duration>
    }

    max_attempts: i32 {
        /// Fails the job once this many attempts have failed, timed out or been lost. The default is 20.
        fn max_attempts(attempts: u32) { Some(int(attempts)) }
        /// How many attempts may fail.
        field: u32
    }

    retry_delay: Interval {
        /// Waits about this long before the first retry, and twice as long before each next one. The default is 2
        /// seconds.
        fn retry_delay(delay: Duration) { Some(Interval(delay)) }
        /// The wait before its first retry.
        #[serde(with = "seconds")]
        field: Duration
    }

    retry_max_delay: Interval {
        /// Never waits longer than this before a retry. The default is an hour.
        fn retry_max_delay(delay: Duration) { Some(Interval(delay)) }
        /// The longest wait before a retry.
        #[serde(with = "seconds")]
        field: Duration
    }

    tenant: String {
        /// Names whose job this is. The tenants of a queue get equal turns.
        fn tenant(tenant: impl Into<String>) { Some(tenant.into()) }
        /// Whose job it is.
        field: Option<String>
    }

    preemptible: bool {
        /// Says whether the job may be stopped to make room for another, and run again later. The default is its
        /// queue's setting.
        fn preemptible(preemptible: bool) { Some(preemptible) }
        /// Whether it may be preempted; `None` if its queue decides.
        field: Option<bool>
    }

    metadata: Json<Box<RawValue>> {
        /// Hands the worker something besides the payload, such as trace context.
        fn metadata(metadata: impl Serialize) { job.json("metadata", metadata) }
        /// What the worker gets besides the payload.
        field: Option<Box<RawValue>>
    }
}

impl Arguments {
    pub(super) fn new(kind: String, payload: impl Serialize) -> Self {
        let mut job = Self { kind, ..Self::default() };
        job.set_payload(payload);
        job
    }

    pub(super) fn set_payload(&mut self, payload: impl Serialize) {
        self.payload = self.json("payload", payload);
    }

    /// The name and the length of an argument that is too large even to send, so that Postgres could not name it.
    pub(super) fn unsendable(&self) -> Option<(&'static str, usize)> {
        let given = [("payload", &self.payload), ("metadata", &self.metadata)].into_iter();
        given
            .filter_map(|(name, json)| Some((name, json.as_ref()?.0.get().len())))
            .find(|(_, bytes)| *bytes >= super::MAX_JSONB_BYTES)
    }

    #[cfg(feature = "cli")]
    pub(super) fn edits_holder(&self) -> bool {
        self.on_conflict.as_ref().is_some_and(|action| *action != crate::OnConflict::Keep.to_string())
    }

    #[cfg(feature = "opentelemetry")]
    pub(crate) fn metadata_text(&self) -> Option<&str> {
        self.metadata.as_ref().map(|metadata| metadata.0.get())
    }

    #[cfg(feature = "opentelemetry")]
    pub(crate) fn set_metadata(&mut self, metadata: Box<RawValue>) {
        self.metadata = Some(Json(metadata));
    }

    fn json(&mut self, argument: &str, value: impl Serialize) -> Option<Json<Box<RawValue>>> {
        serde_json::value::to_raw_value(&value)
            .map_err(|error| self.problem = Some(format!("{argument} cannot be written as JSON: {error}")))
            .ok()
            .map(Json)
    }
}
