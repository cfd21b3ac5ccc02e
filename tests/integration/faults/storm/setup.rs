//! The limits that a storm runs under, and the tables that it keeps beside slotwise's.

use crate::support::{Db, KIND, Value, json, merged};

/// What each worker has.
pub const CPUS: u32 = 4;
pub const GPUS: [&str; 2] = ["0", "1"];
pub const GPU_MEMORY: [i64; 2] = [24, 48];
/// Every share that jobs ask for is a whole number of so many parts of a GPU.
pub const GPU_PARTS: i64 = 48;

/// It runs on every worker.
pub const DAEMON: &str = "watch";
/// Of the queue `limited`.
pub const CONCURRENCY_LIMIT: i64 = 3;
/// Of the queue `paced`.
pub const RATE_LIMIT: i64 = 5;
pub const RATE_PERIOD_MICROS: i64 = 200_000;
/// Of the queue `capped`, and of each of its tenants.
pub const MAX_SLOTS: i64 = 5;
pub const TENANT_MAX_SLOTS: i64 = 3;
/// Of the queue `owner`, whose jobs are not preemptible.
pub const GUARANTEED_GPUS: i64 = 3;
/// Of the queues `borrower` and `capped`, whose jobs are.
pub const MIN_RUNTIME_MICROS: i64 = 50_000;

/// Progress and checkpoints are replaced in place, so the table `written` keeps each value with its time.
const AUDIT: &str = "
    create table written (job_id bigint, what text, author text, at timestamptz);
    create function audit() returns trigger language plpgsql as $$ begin
        insert into public.written values (new.job_id, tg_table_name, new.value #>> '{}', clock_timestamp());
        return null;
    end $$;
    create trigger audit after insert or update on slotwise.progress for each row execute function audit();
    create trigger audit after insert or update on slotwise.checkpoint for each row execute function audit()";

/// For the transaction that completes a job. Outside it, a lost attempt could add to a batch that has ended.
const LEDGER: &str = "
    create table ledger (job_id bigint);
    create function enter_in_ledger(job bigint) returns void language plpgsql as $$ begin
        insert into public.ledger values (job);
        perform slotwise.enqueue(
            kind, payload || jsonb_build_object('discovers', (payload ->> 'discovers')::int - 1), batch => batch,
            requires => requires, max_attempts => max_attempts, retry_delay => retry_delay, retry_max_delay => retry_max_delay)
        from slotwise.jobs where id = job and (payload ->> 'discovers')::int > 0;
    end $$";

/// With what the previous release has.
pub async fn configure(db: &Db) {
    db.call("configure_pool", json!({"pool": "default", "evict_after": "2 s", "reserve_after": "1 s"})).await;
    db.call("configure_queue", json!({"queue": "limited", "concurrency_limit": CONCURRENCY_LIMIT})).await;
    let period = format!("{RATE_PERIOD_MICROS} microseconds");
    db.call("configure_queue", json!({"queue": "paced", "rate_limit": RATE_LIMIT, "rate_period": period})).await;
}

pub async fn configure_new_features(db: &Db) {
    db.execute(AUDIT).await;
    db.execute(LEDGER).await;
    let preemptible = json!({"preemptible": true, "min_runtime": format!("{MIN_RUNTIME_MICROS} microseconds")});
    let maxima = json!({"max_resources": {"slots": MAX_SLOTS}, "tenant_max_resources": {"slots": TENANT_MAX_SLOTS}});
    db.call("configure_queue", merged(merged(json!({"queue": "capped"}), maxima), preemptible.clone())).await;
    db.call("configure_queue", merged(json!({"queue": "borrower"}), preemptible)).await;
    db.call("configure_queue", json!({"queue": "owner", "guarantee": {"gpu": GUARANTEED_GPUS}})).await;
}

/// A new revision replaces the one that runs.
pub fn daemon(revision: usize) -> Value {
    json!({"name": DAEMON, "kind": KIND, "payload": {"serial": revision, "millis": 3_600_000}})
}
