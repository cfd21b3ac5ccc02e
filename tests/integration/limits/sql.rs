//! The limits, through each function that takes such an input.

use super::Limit;
use crate::support::{Db, json};

/// Each makes an input of size `n`.
const INPUTS: &str = r#"
    create function letters(n int) returns text return repeat('é', n);
    create function json_of(n int) returns jsonb return to_jsonb(repeat('x', n - 2));
    create function names(n int) returns text[] return array(select 'k' || generate_series(1, n));
    create function ones(n int) returns jsonb return (select jsonb_object_agg(name, 1) from unnest(names(n)) name);
    create function job(key text, value jsonb) returns jsonb return jsonb_build_object('kind', 'k', key, value);
    create function list(key text, value jsonb) returns jsonb return jsonb_build_array(job(key, value));
    create function worker() returns uuid return (select worker from slotwise.assignment);
    create function held() returns bigint return (select id from slotwise.assignment)"#;

/// The row of the page, what the refusal names, and a call with an input of size `$n`. Job 1 runs, and job 2 waits.
#[rustfmt::skip]
pub(super) const CASES: &[(&str, &str, &str)] = &[
    ("A payload", "payload", "enqueue('k', json_of($n))"),
    ("A payload", "jobs[0]: payload", "enqueue_many(list('payload', json_of($n)))"),
    ("A payload", "payload", "put_daemon('d', 'k', json_of($n))"),
    ("A payload", "job: payload", "put_schedule('s', '@daily', job('payload', json_of($n)))"),
    ("The metadata", "metadata", "enqueue('k', metadata => json_of($n))"),
    ("The metadata", "jobs[0]: metadata", "enqueue_many(list('metadata', json_of($n)))"),
    ("The metadata", "metadata", "register_worker('b', '{k}', metadata => json_of($n))"),
    ("A result", "result", "complete(worker(), held(), json_of($n))"),
    ("A result", "result", "complete_many(worker(), array[held()], array[json_of($n)])"),
    ("A checkpoint", "checkpoint \"model\"", "save_checkpoint(worker(), held(), 'model', json_of($n))"),
    ("Progress", "progress", "set_progress(worker(), held(), json_of($n))"),
    ("The text of one", "text", "append_log(worker(), held(), repeat('x', $n))"),
    ("A name", "kind", "enqueue(letters($n))"),
    ("A name", "queue", "enqueue('k', queue => letters($n))"),
    ("A name", "tenant", "enqueue('k', tenant => letters($n))"),
    ("A name", "batch", "enqueue('k', batch => letters($n))"),
    ("A name", "after_batch", "enqueue('k', after_batch => letters($n))"),
    ("A name", "unique_key", "enqueue('k', unique_key => letters($n))"),
    ("A name", "sticky_key", "enqueue('k', sticky_key => letters($n))"),
    ("A name", "sticky_worker", "enqueue('k', sticky_worker => letters($n))"),
    ("A name", "concurrency_key", "enqueue('k', concurrency_key => letters($n))"),
    ("A name", "gang_within", "enqueue('k', gang => 2, gang_within => letters($n))"),
    ("A name", "a key in requires", "enqueue('k', requires => letters($n))"),
    ("A name", "a key in resources", "enqueue('k', resources => jsonb_build_object(letters($n), 1))"),
    ("A name", "queue", "update_job(2, queue => letters($n))"),
    ("A name", "name", "register_worker(letters($n), '{k}')"),
    ("A name", "pool", "register_worker('b', '{k}', pool => letters($n))"),
    ("A name", "a name in kinds", "register_worker('b', array[letters($n)])"),
    ("A name", "a key in labels", "register_worker('b', '{k}', labels => jsonb_build_object(letters($n), 1))"),
    ("A name", "a unit", "register_worker('b', '{k}', devices => jsonb_build_object('gpu', array[letters($n)]))"),
    ("A name", "checkpoint", "save_checkpoint(worker(), held(), letters($n), '1')"),
    ("A name", "name", "put_daemon(letters($n), 'k')"),
    ("A name", "name", "put_schedule(letters($n), '@daily', job('payload', '1'))"),
    ("A name", "queue", "configure_queue(letters($n))"),
    ("A name", "queue", "pause_queue(letters($n))"),
    ("A name", "pool", "configure_queue('q', pool => letters($n))"),
    ("A name", "pool", "configure_pool(letters($n))"),
    ("A cron", "cron", "put_schedule('s', rpad('@daily', $n), job('payload', '1'))"),
    ("An address", "address", "register_worker('b', '{k}', address => letters($n))"),
    ("An address", "host", "register_worker('b', '{k}', host => letters($n))"),
    ("An address", "address", "set_ready(worker(), held(), true, letters($n))"),
    ("The length of a selector", "requires", "enqueue('k', requires => rpad('k in (', $n - 1, 'a,') || ')')"),
    ("The length of a selector", "prefers", "enqueue('k', prefers => jsonb_build_object(rpad('k=', $n, 'a'), 1))"),
    ("The terms", "requires", "enqueue('k', requires => array_to_string(names($n), ','))"),
    ("The terms", "requires", "update_job(2, requires => array_to_string(names($n), ','))"),
    ("The terms", "requires", "put_daemon('d', 'k', requires => array_to_string(names($n), ','))"),
    ("The selectors", "prefers", "enqueue('k', prefers => ones($n))"),
    ("The labels", "labels", "register_worker('b', '{k}', labels => ones($n))"),
    ("The labels", "labels", "set_labels(worker(), ones($n))"),
    ("The size of those labels", "labels", "check_worker('{k}', labels => jsonb_build_object('k', json_of($n - 7)))"),
    ("The resources", "resources", "enqueue('k', resources => ones($n))"),
    ("The resources", "jobs[0]: resources", "enqueue_many(list('resources', ones($n)))"),
    ("The resources", "resources", "register_worker('b', '{k}', resources => ones($n))"),
    ("The resources", "usage", "heartbeat(worker(), ones($n))"),
    ("The resources", "max_resources", "configure_queue('q', max_resources => ones($n))"),
    ("The units", "devices", "register_worker('b', '{k}', devices => jsonb_build_object('gpu', names($n)))"),
    ("The kinds", "kinds", "register_worker('b', names($n))"),
    ("The kinds", "queues", "register_worker('b', '{k}', queues => names($n))"),
    ("The members", "gang", "enqueue('k', gang => $n)"),
    ("The homes", "sticky_homes", "enqueue('k', sticky_key => 'a', sticky_homes => $n)"),
    ("The jobs of a list", "jobs", "enqueue_many(to_jsonb(array_fill(job('payload', '1'), array[$n])))"),
    ("The parents", "depends_on", "enqueue('k', depends_on => array_fill(2::bigint, array[$n]))"),
    ("A daemon's", "drain_delay", "put_daemon('d', 'k', drain_delay => '$n hours')"),
    ("An amount", "10E", r#"enqueue('k', resources => '{"memory": "$nE"}')"#),
    ("The length of an amount", "400", "enqueue('k', resources => jsonb_build_object('cpu', lpad('5', $n, '0')))"),
    ("The year", "run_at", "enqueue('k', run_at => '$n-12-31Z')"),
    ("A selector in the dashboard", "search", "_parse_worker_search(rpad('a=1', $n))"),
];

pub(super) const WORKERS: &str = "The workers of a pool";

/// From here on, only a row's first case is also tried at the limit.
const COSTLY: u64 = 1 << 20;

#[tokio::test]
async fn a_call_works_at_its_limit_and_is_refused_by_name_past_it() {
    let db = Db::new().await;
    db.worker("a", json!({})).await;
    db.enqueue_many([json!({}), json!({})]).await;
    db.round().await;
    db.execute(INPUTS).await;

    let (sql, mut previous) = (db.read_committed().await, "");
    for &(what, naming, call) in CASES {
        let Limit { most, past_it, .. } = Limit::of(what);
        let of_size = |size: u64| format!("select count(*) from slotwise.{}", call.replace("$n", &size.to_string()));
        if most < COSTLY || what != previous {
            sql.execute(format!("begin; {}; rollback", of_size(most))).await;
        }
        sql.refuses(of_size(most + 1)).await.is(&past_it[..5], naming);
        previous = what;
    }
    assert_eq!(db.column("select state from slotwise.jobs order by id").await, ["running", "queued"]);
}

#[tokio::test]
async fn a_pool_takes_no_more_workers_than_its_setting() {
    let db = Db::new().await;
    db.worker("a", json!({})).await;
    assert_eq!(db.value("select max_workers from slotwise.pools").await, Limit::of(WORKERS).most);
    db.execute("select slotwise.configure_pool('default', max_workers => 1)").await;
    db.refuses("select slotwise.register_worker('b', '{k}')").await.is("54000", "max_workers");
}
