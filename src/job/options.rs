//! Every option of a job, written once for both `NewJob` and `Job`.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{
    NewJob, Quantity, Sticky, UniqueUntil,
    arguments::{Interval, int},
};
use crate::JobId;

/// Defines each option as a method of `NewJob`, and `shortcuts!` as the same methods for the `Job` trait.
macro_rules! options {
    ($job:ident; $($(#[$doc:meta])* fn $name:ident($($parameter:ident: $type:ty),*) $body:block)*) => {
        impl NewJob {$(
            $(#[$doc])*
            pub fn $name(self, $($parameter: $type),*) -> Self {
                let mut $job = self;
                $body
                $job
            }
        )*}

        macro_rules! job_methods {
            () => {$(
                $(#[$doc])*
                fn $name(self, $($parameter: $type),*) -> NewJob {
                    NewJob::from(self).$name($($parameter),*)
                }
            )*};
        }
        pub(super) use job_methods as shortcuts;
    };
}

options! { job;
    /// Puts the job in this queue instead of `default`. A queue needs no declaring.
    fn queue(queue: impl Into<String>) {
        job.arguments.queue = Some(queue.into());
    }

    /// Jobs with a higher priority go first. The default is 0.
    fn priority(priority: i32) {
        job.arguments.priority = Some(priority);
    }

    /// Starts the job no earlier than `time`. Replaces a `delay`.
    fn run_at(time: impl Into<DateTime<Utc>>) {
        (job.arguments.run_at, job.arguments.delay) = (Some(time.into()), None);
    }

    /// Starts the job no earlier than this long from now, by the database's clock. Replaces a `run_at`.
    fn delay(delay: Duration) {
        (job.arguments.run_at, job.arguments.delay) = (None, Some(Interval(delay)));
    }

    /// Runs the job only on a worker whose labels meet `selector`, such as `"vram>=40, zone in (a,b), !spot"`.
    /// Each call adds to the earlier ones.
    fn requires(selector: impl Into<String>) {
        let selector = selector.into();
        if !selector.trim().is_empty() {
            let earlier = job.arguments.requires.take().map(|terms| terms + ", ");
            job.arguments.requires = Some(earlier.unwrap_or_default() + &selector);
        }
    }

    /// Adds `weight` to the score of the workers that meet `selector`. The highest score wins; a negative one
    /// never excludes.
    fn prefers(selector: impl Into<String>, weight: i32) {
        job.arguments.prefers.get_or_insert_default().insert(selector.into(), weight);
    }

    /// Holds this many of a worker's slots instead of one.
    fn slots(slots: u32) {
        job.arguments.slots = Some(int(slots));
    }

    /// Holds this much of a worker's resource, or this many of its devices, while the job runs.
    fn resource(name: impl Into<String>, quantity: impl Into<Quantity>) {
        job.arguments.resources.get_or_insert_default().insert(name.into(), quantity.into());
    }

    /// Sends the job where the first job with this key was placed. Replaces a `sticky_worker`.
    fn sticky_key(key: impl Into<String>) {
        (job.arguments.sticky_key, job.arguments.sticky_worker) = (Some(key.into()), None);
    }

    /// Sends the job to the worker of this name. Replaces a `sticky_key`.
    fn sticky_worker(name: impl Into<String>) {
        (job.arguments.sticky_key, job.arguments.sticky_worker) = (None, Some(name.into()));
    }

    /// Says whether a sticky job may go elsewhere when its home cannot take it. The default is [`Sticky::Soft`].
    fn sticky(sticky: Sticky) {
        job.arguments.sticky = Some(sticky);
    }

    /// Lets a soft sticky job wait this long for a home that only lacks room. The default is not to wait.
    fn sticky_wait(wait: Duration) {
        job.arguments.sticky_wait = Some(Interval(wait));
    }

    /// Fails the job once this many attempts have failed, timed out or been lost. The default is 20.
    fn max_attempts(attempts: u32) {
        job.arguments.max_attempts = Some(int(attempts));
    }

    /// Waits about this long before the first retry, and twice as long before each next one. The default is 2 seconds.
    fn retry_delay(delay: Duration) {
        job.arguments.retry_delay = Some(Interval(delay));
    }

    /// Never waits longer than this before a retry. The default is an hour.
    fn retry_max_delay(delay: Duration) {
        job.arguments.retry_max_delay = Some(Interval(delay));
    }

    /// Stops an attempt this long after its assignment.
    fn timeout(timeout: Duration) {
        job.arguments.timeout = Some(Interval(timeout));
    }

    /// Ends the job as `expired` if it has never been assigned this long after it was due.
    fn schedule_timeout(timeout: Duration) {
        job.arguments.schedule_timeout = Some(Interval(timeout));
    }

    /// While a job of this kind holds `key`, enqueueing stores nothing and returns that job's id.
    fn unique_key(key: impl Into<String>) {
        job.arguments.unique_key = Some(key.into());
    }

    /// Says when the unique key is free again. The default is [`UniqueUntil::Finished`].
    fn unique_until(until: UniqueUntil) {
        job.arguments.unique_until = Some(until);
    }

    /// Runs the jobs with this key one at a time in their pool, or `concurrency_limit` at a time.
    fn concurrency_key(key: impl Into<String>) {
        job.arguments.concurrency_key = Some(key.into());
    }

    /// Lets this many jobs with the same `concurrency_key` run at once.
    fn concurrency_limit(limit: u32) {
        job.arguments.concurrency_limit = Some(int(limit));
    }

    /// Names whose job this is. The tenants of a queue get equal turns.
    fn tenant(tenant: impl Into<String>) {
        job.arguments.tenant = Some(tenant.into());
    }

    /// Hands the worker something besides the payload, such as trace context.
    fn metadata(metadata: impl Serialize) {
        job.arguments.metadata = job.json("metadata", metadata);
    }

    /// Runs the job once all of `jobs` have completed, and cancels it if one ends otherwise. Each call adds to the
    /// earlier ones.
    fn depends_on(jobs: impl IntoIterator<Item = JobId>) {
        for parent in jobs {
            job.arguments.depends_on.get_or_insert_default().push(parent);
        }
    }

    /// Places this many members at once or not at all, each with the job's slots and resources.
    fn gang(members: u32) {
        job.arguments.gang = Some(int(members));
    }

    /// Says whether each member of the gang needs a worker of its own. The default is `false`.
    fn gang_spread(spread: bool) {
        job.arguments.gang_spread = Some(spread);
    }
}
