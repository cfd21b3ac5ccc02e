//! `enqueue` and `enqueue_many`: what they store, and what they refuse.

use super::*;

fn every_argument() -> Value {
    json!({
        "kind": "embed", "payload": {"text": "'; drop table \"é\" --"}, "queue": "ml", "priority": -3,
        "requires": "vram >= 40", "prefers": {"zone=a": 5}, "slots": 2, "resources": {"cpu": "500m"},
        "sticky_key": "model", "sticky": "hard", "sticky_wait": "00:00:07", "max_attempts": 4,
        "retry_delay": "00:00:05", "retry_max_delay": "00:01:00", "timeout": "00:10:00", "schedule_timeout": "02:00:00",
        "unique_until": "started", "concurrency_key": "account", "concurrency_limit": 3, "tenant": "acme",
        "metadata": {"trace": "abc"}, "gang": 2, "gang_spread": true, "gang_within": "rack", "sticky_homes": 2,
    })
}

#[tokio::test]
async fn the_view_shows_each_argument_or_its_default() {
    let db = Db::new().await;
    let defaults = json!({
        "state": "queued", "payload": {}, "queue": "default", "priority": 0, "slots": 1, "sticky": "soft",
        "sticky_wait": "00:00:00", "max_attempts": 20, "retry_delay": "00:00:02", "retry_max_delay": "01:00:00",
        "unique_until": "finished", "concurrency_limit": 1, "gang": null, "gang_spread": false, "attempt": 0,
        "worker": null, "finished_at": null,
    });
    for (arguments, shown) in [(json!({}), defaults), (every_argument(), every_argument())] {
        assert_shows(&db.job(db.enqueue(arguments.clone()).await).await, &shown);
        assert_shows(&db.job(db.enqueue_many([arguments]).await[0]).await, &shown);
    }
}

#[tokio::test]
async fn a_job_exists_only_if_its_transaction_commits() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    let _replica = replica(&db);
    let (slow, undone) = (db.begin().await, db.begin().await);
    let early = slow.enqueue(json!({})).await;
    undone.enqueue(json!({})).await;
    let late = db.enqueue(json!({})).await;
    eventually_eq(async || worker.held_jobs().await, [late]).await;

    undone.rollback().await;
    slow.commit().await;
    eventually_eq(async || worker.held_jobs().await, [early, late]).await;
    assert_eq!(db.value("select count(*) from slotwise.jobs").await, 2);
}

#[tokio::test]
async fn a_list_numbers_unlike_jobs_in_input_order() {
    let db = Db::new().await;
    let ids = db.enqueue_many((0..300).map(|n| json!({"payload": n, "priority": n % 7, "metadata": -n}))).await;
    assert_eq!(db.column("select id from slotwise.jobs order by payload").await, ids);
    assert!(ids.is_sorted());
    let intact = "select bool_and(priority = payload::int % 7 and metadata::int = -payload::int) from slotwise.jobs";
    assert_eq!(db.value(intact).await, true);
    assert_eq!(db.enqueue_many([]).await, NO_JOBS);
}

#[tokio::test]
async fn a_job_is_not_placed_before_its_time() {
    let db = Db::new().await;
    db.worker("a", json!({"slots": 9})).await;
    let jobs = [json!({"run_at": "2999-01-01Z"}), json!({"run_at": "1999-01-01Z"}), json!({"delay": "300 ms"})];
    let ids = db.enqueue_many(jobs).await;
    rounds_until(&db, async || states(&db, &ids).await, ["scheduled", "running", "running"]).await;
    let early = "select count(*) from slotwise.attempts join slotwise.jobs on id = job_id where assigned_at < run_at";
    assert_eq!(db.value(early).await, 0);
}

#[tokio::test]
async fn a_bad_argument_is_named_and_nothing_is_stored() {
    let db = Db::new().await;
    let long = "x".repeat(256);
    let bad = [
        ("kind", json!("")),
        ("queue", json!("")),
        ("tenant", json!("")),
        ("slots", json!(0)),
        ("max_attempts", json!(0)),
        ("gang", json!(0)),
        ("gang_spread", json!(true)),
        ("gang_within", json!("rack")),
        ("sticky_homes", json!(2)),
        ("concurrency_limit", json!(2)),
        ("sticky", json!("firm")),
        ("unique_until", json!("never")),
        ("timeout", json!("0")),
        ("retry_delay", json!("-1 s")),
        ("run_at", json!("infinity")),
        ("depends_on", json!([null])),
        ("prefers", json!({"a": 1.5})),
        ("prefers", json!({"a": "1"})),
        ("prefers", json!({"a>>1": 1})),
        ("resources", json!([1])),
    ];
    let selectors = ["a>b", "a in (", "a in ()", "a,,b", "a b", "=a", "!a=b"].map(|bad| ("requires", json!(bad)));
    let amounts = [json!(-1), json!("4GB"), json!(true), json!(null), json!("11E")];
    let amounts = amounts.map(|bad| ("resources", json!({"cpu": bad})));
    let names = ["kind", "queue", "sticky_key", "sticky_worker", "unique_key", "concurrency_key", "tenant"];

    let cases = (bad.into_iter().chain(selectors).chain(amounts).map(|case| (BAD_ARGUMENT, case)))
        .chain(names.map(|name| (PAST_A_LIMIT, (name, json!(long)))))
        .chain([(UNKNOWN, ("depends_on", json!([999_999])))]);
    for (sqlstate, (argument, value)) in cases {
        let job = merged(json!({"kind": "k"}), json!({argument: value}));
        db.refuses_call("enqueue", job.clone()).await.is(sqlstate, argument);
        let refusal = db.refuses_call("enqueue_many", json!({"jobs": [{"kind": "k"}, job]})).await;
        refusal.is(sqlstate, argument);
        refusal.is(sqlstate, "jobs[1]: ");
    }
    let two_homes = json!({"kind": "k", "sticky_key": "a", "sticky_worker": "b"});
    db.refuses_call("enqueue", two_homes).await.is(BAD_ARGUMENT, "sticky_worker");
    assert_eq!(db.value("select count(*) from slotwise.jobs").await, 0);
}

#[tokio::test]
async fn a_malformed_list_is_refused_with_its_cause() {
    let db = Db::new().await;
    for (jobs, cause) in [
        (json!({"kind": "k"}), "array"),
        (json!(["k"]), "object"),
        (json!([{}]), "kind"),
        (json!([{"kind": ["k"]}]), "kind must be text"),
        (json!([{"kind": "k", "priorty": 1}]), "did you mean priority"),
        (json!([{"kind": "k", "class": null}]), "class"),
        (json!([{"kind": "k", "priority": 3_000_000_000_i64}]), "priority"),
        (json!([{"kind": "k", "timeout": "soon"}]), "timeout"),
        (json!([{"kind": "k", "depends_on": 1}]), "depends_on"),
    ] {
        db.refuses_call("enqueue_many", json!({"jobs": jobs})).await.is(BAD_ARGUMENT, cause);
    }
}
