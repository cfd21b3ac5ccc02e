//! Each file in `sql/queries/client/`, with its parameters in order.

use chrono::{DateTime, Utc};
use sqlx::types::Json;

#[cfg(feature = "web")]
pub(crate) use super::option_calls::job_summary;
pub(crate) use super::option_calls::{enqueue, job, jobs};
use super::{executor::Call, job_list::JobList};
use crate::{JobId, WorkerId, job::Arguments, store::worker::registration::Labels};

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
    enqueue_many(jobs: &JobList);
    #[cfg(feature = "cli")]
    read_json(jobs: &JobList);
    outcome(job: JobId);
    #[cfg(feature = "cli")]
    standing(job: JobId);
    #[cfg(feature = "cli")]
    standings(jobs: &[JobId]);
    #[cfg(feature = "cli")]
    logs_of_many(jobs: &[JobId], after: &[i64], max_count: i32);
    #[cfg(feature = "cli")]
    cancel_each(jobs: &[JobId]);
    #[cfg(feature = "cli")]
    worker_load(name: &str);

    attempts(job: JobId);
    logs(job: JobId, after: i64, max_count: i32, attempt: Option<i32>, member: Option<i32>);
    #[cfg(feature = "cli")]
    log_end(job: JobId, bytes: i32);
    checkpoints(job: JobId);
    explain(job: JobId);
    explain_retry(job: JobId);
    batches(max_count: i32);
    batch(name: &str);
    batch_results(name: &str, after: JobId, max_count: i32);
    workers();
    queues();
    pools();
    schedulers();
    devices();
    sticky_bindings();
    demand();
    daemons(name: Option<&str>);
    daemon_copies(daemon: Option<&str>);
    endpoints(daemon: Option<&str>);
    schedules();
    health();
    throughput();
    usage(since: DateTime<Utc>);
    #[cfg(feature = "cli")]
    usage_totals(since: DateTime<Utc>, until: Option<DateTime<Utc>>, by_queue: bool, by_tenant: bool);
    #[cfg(feature = "web")]
    guarantees();

    cancel(job: JobId);
    retry(job: JobId);
    cancel_batch(name: &str);
    #[cfg(feature = "web")]
    count_to_change(filter: Object, states: &[&str]);
    cancel_jobs(filter: Object);
    retry_jobs(filter: Object);
    update_job(job: JobId, changes: Object);
    update_jobs(filter: Object, changes: Object);
    configure_pool(pool: &str, settings: Object);
    configure_queue(queue: &str, settings: Object);
    pause_queue(queue: &str);
    resume_queue(queue: &str);
    drain_worker(name: &str);
    resume_worker(name: &str);
    evict_worker(name: &str);
    set_labels(worker: WorkerId, labels: Json<&Labels>);
    set_prefetch(worker: WorkerId, slots: i64);
    unbind(sticky_key: &str, pool: &str);
    put_daemon(name: &str, job: Json<&Arguments>, options: Object);
    stop_daemon(name: &str);
    put_schedule(name: &str, cron: &str, job: Json<&Arguments>, timezone: &str);
    drop_schedule(name: &str);
    grant_access(role: &str, access: &str);
    revoke_access(role: &str);
}

#[cfg(feature = "web")]
calls! {
    search_jobs(filter: Object, by_end: bool, budget: i32, skipped: i32, max_count: i32);
    failure_groups(filter: Object, chosen: Option<i64>, budget: i32, skipped: i32, max_count: i32);
    job_details(job: JobId, skipped: Object, max_count: i32, characters: i32);
    page_of_checkpoints(job: JobId, skipped: i32, max_count: i32, characters: i32);
    job_text(job: JobId, column: &str);
    checkpoint_text(job: JobId, name: &str);
    attempt_error(job: JobId, assignment: crate::AssignmentId);
    log_part(job: JobId, attempt: Option<i32>, member: Option<i32>, edge: Option<i64>, backwards: bool, max_bytes: i32);
    page_of_batches(search: &str, skipped: i32, max_count: i32);
    batch_details(name: &str, skipped: i32, max_count: i32);
    page_of_schedules(search: &str, skipped: i32, max_count: i32);
}

// The dashboard's pages about the fleet.
#[cfg(feature = "web")]
calls! {
    fleet_outline();
    fleet_traits();
    is_small_installation();
    parse_worker_search(search: &str);
    worker_portraits(names: &[String]);
    worker_attempts(name: &str, which: &str, start: i64, max_count: i32);
    queue_activity();
    steps(queues: Option<&[String]>, count: i32, minutes_each: i32);
    team_amounts();
    used_resources();
    usage_steps(resource: &str, queue: Option<&str>, count: i32, hours_each: i32, most: i32);
    latest_preemptions(max_count: i32);
    page_of_copies(name: &str, skipped: i32, max_count: i32);
}
