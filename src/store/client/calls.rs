//! Each file in `sql/queries/client/`, with its parameters in order.

use sqlx::types::Json;

use super::batch::Batch;
use crate::{
    JobId, Sticky, UniqueUntil, WorkerId,
    job::arguments::{Arguments, Interval},
    store::{statement::Query, worker::registration::Labels},
};

/// Makes a query, and can make it again for another connection.
pub(crate) trait Call: Fn() -> Query + Send + Sync {}

impl<F: Fn() -> Query + Send + Sync> Call for F {}

/// An object of named values, which the query takes apart.
type Object<'a> = &'a serde_json::Value;

macro_rules! calls {
    ($($(#[$attribute:meta])* $name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        $(#[$attribute])*
        pub(crate) fn $name($($parameter: $type),*) -> impl Call {
            const SQL: &str = include_str!(concat!("../../../sql/queries/client/", stringify!($name), ".sql"));
            move || sqlx::query(SQL)$(.bind($parameter))*
        }
    )*};
}

calls! {
    enqueue_many(jobs: &Batch);
    #[cfg(feature = "cli")]
    read_json(jobs: &Batch);
    outcome(job: JobId);

    job(job: JobId);
    jobs(filter: Object);
    attempts(job: JobId);
    explain(job: JobId);
    workers();
    queues();
    pools();
    schedulers();
    sticky_bindings();
    demand();
    daemons();
    schedules();
    health();
    throughput();
    #[cfg(feature = "web")]
    steps(count: i32, minutes_each: i32);

    cancel(job: JobId);
    retry(job: JobId);
    cancel_jobs(filter: Object);
    retry_jobs(filter: Object);
    configure_pool(pool: &str, settings: Object);
    configure_queue(queue: &str, settings: Object);
    pause_queue(queue: &str);
    resume_queue(queue: &str);
    drain_worker(name: &str);
    resume_worker(name: &str);
    evict_worker(name: &str);
    set_labels(worker: WorkerId, labels: Json<&Labels>);
    unbind(sticky_key: &str, pool: &str);
    put_daemon(name: &str, job: Json<&Arguments>, restart: &str);
    stop_daemon(name: &str);
    put_schedule(name: &str, cron: &str, job: Json<&Arguments>, timezone: &str);
    drop_schedule(name: &str);
    grant_access(role: &str, access: &str);
    revoke_access(role: &str);
}

pub(crate) fn enqueue(job: &Arguments) -> impl Call {
    let interval = |interval: Option<Interval>| interval.map(|interval| interval.to_string());
    move || {
        query!("client/enqueue")
            .bind(&job.kind)
            .bind(job.payload.as_ref().map(Json))
            .bind(&job.queue)
            .bind(job.priority)
            .bind(job.run_at)
            .bind(interval(job.delay))
            .bind(&job.requires)
            .bind(job.prefers.as_ref().map(Json))
            .bind(job.slots)
            .bind(job.resources.as_ref().map(Json))
            .bind(&job.sticky_key)
            .bind(&job.sticky_worker)
            .bind(job.sticky.as_ref().map(Sticky::as_str))
            .bind(interval(job.sticky_wait))
            .bind(job.max_attempts)
            .bind(interval(job.retry_delay))
            .bind(interval(job.retry_max_delay))
            .bind(interval(job.timeout))
            .bind(interval(job.schedule_timeout))
            .bind(&job.unique_key)
            .bind(job.unique_until.as_ref().map(UniqueUntil::as_str))
            .bind(&job.concurrency_key)
            .bind(job.concurrency_limit)
            .bind(&job.tenant)
            .bind(job.metadata.as_ref().map(Json))
            .bind(&job.depends_on)
            .bind(job.gang)
            .bind(job.gang_spread)
    }
}
