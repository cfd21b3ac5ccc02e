//! `update_job` and `update_jobs`.

use super::*;

async fn update(sql: &Sql, job: i64, changes: Value) -> bool {
    sql.call("update_job", merged(json!({"job_id": job}), changes)).await == true
}

/// Lets a scheduler make a plan, and commit it only after `change` has committed.
async fn change_behind_a_plan(db: &Db, change: impl AsyncFnOnce()) {
    db.execute(
        "create or replace function slotwise._try_lock_pool(pool text) returns boolean language sql set lock_timeout = 0
         as 'select pg_advisory_xact_lock_shared(1); select true'",
    )
    .await;
    let gate = db.begin().await;
    gate.execute("select pg_advisory_xact_lock(1)").await;
    let scheduler = db.spawn(&["scheduler", "--once"]);
    someone_waits(db).await;
    change().await;
    gate.commit().await;
    assert!(scheduler.finish().await.status.success());
}

#[tokio::test]
async fn the_named_options_change_and_the_others_stay() {
    let db = Db::new().await;
    let id = db.enqueue(json!({"payload": [1], "prefers": {"spot": 1}, "tenant": "t", "timeout": "1 hour"})).await;
    let plain = db.job(id).await;
    let changes = json!({
        "priority": 9, "queue": "q", "requires": "gpu", "resources": {"cpu": 2}, "max_attempts": 3
    });
    assert!(update(&db, id, changes.clone()).await);
    assert_eq!(db.job(id).await, merged(plain.clone(), changes.clone()));

    // It is then like a job that was enqueued so.
    db.enqueue(merged(json!({"prefers": {"spot": 1}, "tenant": "t", "timeout": "1 hour"}), changes)).await;
    assert_eq!(db.value("select count(distinct (class, parsed)) from slotwise.job").await, 1);

    let reset = ["priority", "queue", "requires", "resources", "max_attempts", "timeout"];
    assert!(update(&db, id, json!({"reset": reset})).await);
    assert_eq!(db.job(id).await, merged(plain, json!({"timeout": null})));
}

#[tokio::test]
async fn bad_changes_are_refused_as_enqueue_refuses_them() {
    let db = Db::new().await;
    let id = db.enqueue(json!({})).await;
    let before = db.job(id).await;
    for bad in [
        json!({"queue": ""}),
        json!({"queue": "q".repeat(256)}),
        json!({"requires": "a in ("}),
        json!({"resources": {"gpu": null}}),
        json!({"timeout": "0"}),
        json!({"max_attempts": 0}),
        json!({"run_at": "infinity"}),
        json!({"run_at": "2030-01-01Z", "delay": "1 hour"}),
    ] {
        let expected = db.refuses_call("enqueue", merged(json!({"kind": "task"}), bad.clone())).await;
        for (function, arguments) in
            [("update_job", merged(json!({"job_id": id}), bad.clone())), ("update_jobs", json!({"changes": bad}))]
        {
            db.refuses_call(function, arguments).await.is(&expected.sqlstate, &expected.message);
        }
    }
    for (changes, naming) in [
        (json!(null), "changes"),
        (json!([1]), "changes"),
        (json!({"kind": "other"}), "kind"),
        (json!({"priority": "high"}), "priority"),
        (json!({"requires": null}), "requires"),
        (json!({"reset": "timeout"}), "reset"),
        (json!({"reset": ["tenant"]}), "tenant"),
        (json!({"priority": 1, "reset": ["priority"]}), "both"),
    ] {
        db.refuses_call("update_jobs", json!({"changes": changes})).await.is(BAD_ARGUMENT, naming);
    }
    db.refuses_call("update_jobs", json!({"state": "running", "changes": {}})).await.is(BAD_ARGUMENT, "state");
    db.refuses_call("update_job", json!({"job_id": 404})).await.is(UNKNOWN, "404");
    assert_eq!(db.job(id).await, before);
}

#[tokio::test]
async fn a_raised_job_goes_first_and_one_that_runs_or_has_ended_stays_as_it_is() {
    let db = Db::new().await;
    let ids = db.enqueue_many(vec![json!({}); 3]).await;
    let worker = db.worker("a", json!({})).await;
    let _replica = replica(&db);
    let first = next_held(&worker).await;
    assert!(!update(&db, ids[0], json!({"priority": 1})).await);
    assert!(update(&db, ids[2], json!({"priority": 1})).await);
    worker.complete(&first).await;
    assert_eq!(next_held(&worker).await["job_id"], ids[2]);
    assert!(!update(&db, ids[0], json!({"priority": 1})).await);
    assert_eq!(db.job(ids[0]).await["priority"], 0);
}

#[tokio::test]
async fn an_earlier_plan_does_not_start_a_job_with_its_old_options() {
    for gang in [json!(null), json!(2)] {
        let db = Db::new().await;
        db.worker("a", json!({"slots": 9})).await;
        let ids = db.enqueue_many(vec![json!({"gang": gang, "timeout": "1 hour"}); 3]).await;
        change_behind_a_plan(&db, async || {
            assert!(update(&db, ids[0], json!({"requires": "gpu", "queue": "other", "reset": ["timeout"]})).await);
            assert!(update(&db, ids[1], json!({"delay": "1 day"})).await);
        })
        .await;
        assert_eq!(states(&db, &ids).await, ["queued", "scheduled", "running"]);
        let open = db.row("select distinct queue, deadline is not null as timed from slotwise.assignment").await;
        assert_eq!(open, json!({"queue": "default", "timed": true}));
    }
}

#[tokio::test]
async fn a_job_that_moves_to_another_class_of_the_same_plan_is_planned_anew() {
    let db = Db::new().await;
    db.worker("a", json!({"slots": 9, "labels": {"zone": "a"}})).await;
    db.worker("b", json!({"slots": 9, "labels": {"zone": "b"}})).await;
    let ids = db.enqueue_many(["zone=a", "zone=b", "zone=a"].map(|zone| json!({"requires": zone}))).await;
    change_behind_a_plan(&db, async || assert!(update(&db, ids[1], json!({"requires": "zone=a"})).await)).await;
    assert_eq!(db.placed(&ids).await, ["a"; 3]);
}

#[tokio::test]
async fn rounds_pass_over_a_job_until_its_update_ends() {
    for (ending, worker) in [("commit", "b"), ("rollback", "a")] {
        let db = Db::new().await;
        let ids = db.enqueue_many(vec![json!({"requires": "a"}); 2]).await;
        let application = db.begin().await;
        assert!(update(&application, ids[0], json!({"requires": "b"})).await);
        db.worker("a", json!({"slots": 9, "labels": {"a": true}})).await;
        db.worker("b", json!({"slots": 9, "labels": {"b": true}})).await;
        let _replicas = [replica(&db), replica(&db)];
        eventually_eq(async || db.placed(&ids).await, ["-", "a"]).await;
        application.execute(ending).await;
        eventually_eq(async || db.placed(&ids).await, [worker, "a"]).await;
    }
}

#[tokio::test]
async fn among_busy_replicas_each_job_runs_where_its_last_accepted_update_says() {
    let db = Db::new().await;
    let mut workers = Vec::new();
    for zone in ["a", "b"] {
        workers.push(db.worker(zone, json!({"slots": 500, "labels": {"zone": zone}})).await);
    }
    let _replicas = [replica(&db), replica(&db), replica(&db)];
    for _ in 0..20 {
        let ids = db.enqueue_many(["zone=a", "zone=b"].repeat(3).iter().map(|zone| json!({"requires": zone}))).await;
        for (&id, zone) in ids.iter().zip(["zone=b", "zone=b", "zone=a"].iter().cycle()) {
            let updated = update(&db, id, json!({"requires": zone, "timeout": "1 hour"})).await;
            assert_eq!(updated, !db.job(id).await["timeout"].is_null());
        }
    }
    eventually_eq(async || db.count("running").await, 120).await;
    let wrong = "select j.id from slotwise.jobs j join slotwise.attempts a on a.job_id = j.id
        where j.requires <> 'zone=' || a.worker or (j.timeout is null) <> (a.deadline is null)";
    assert_eq!(db.column(wrong).await, NO_JOBS);
}

#[tokio::test]
async fn updates_wait_for_each_other_and_a_cancellation_waits_for_none() {
    let db = Db::new().await;
    let id = db.enqueue(json!({})).await;
    let (first, second) = (db.begin().await, db.connect().await);
    second.execute("begin isolation level read committed").await;
    assert!(update(&first, id, json!({"priority": 1})).await);
    let commit_first = async {
        someone_waits(&db).await;
        first.commit().await;
    };
    assert!(tokio::join!(update(&second, id, json!({"queue": "other"})), commit_first).0);
    assert!(operate(&db, "cancel", id).await);
    second.commit().await;
    db.round().await;
    assert_shows(&db.job(id).await, &json!({"priority": 1, "queue": "other", "state": "cancelled"}));
}

#[tokio::test]
async fn an_old_snapshot_gets_no_wrong_answer() {
    let db = Db::new().await;
    let id = db.enqueue(eager(json!({}))).await;
    let worker = db.worker("a", json!({})).await;
    for change in ["update", "start", "failure"] {
        let caller = db.connect().await;
        caller.execute("begin isolation level repeatable read; select 1").await;
        match change {
            "update" => assert!(update(&db, id, json!({"priority": 1})).await),
            "start" => db.round().await,
            _ => assert!(worker.fail(&worker.only_held().await, "boom").await),
        }
        caller.refuses_call("update_job", json!({"job_id": id, "priority": 5})).await.is("40001", "");
    }

    let caller = db.connect().await;
    caller.execute("begin isolation level repeatable read").await;
    assert!(update(&caller, id, json!({"queue": "other"})).await);
    caller.commit().await;
    db.round().await;
    assert_eq!(worker.only_held().await["queue"], "other");
}

#[tokio::test]
async fn a_new_time_moves_the_start_the_retry_and_the_expiry() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let id = db.enqueue(json!({"delay": "1 day", "retry_delay": "1 hour", "schedule_timeout": "1 hour"})).await;
    let missed = db.enqueue(json!({"delay": "1 day", "schedule_timeout": "1 hour"})).await;
    assert!(update(&db, missed, json!({"run_at": "2001-01-01Z"})).await);
    assert!(update(&db, id, json!({"priority": 1})).await);
    db.round().await;
    assert_eq!(states(&db, &[id, missed]).await, ["scheduled", "expired"]);

    for _ in 0..2 {
        assert!(update(&db, id, json!({"reset": ["run_at"]})).await);
        db.round().await;
        assert!(worker.fail(&worker.only_held().await, "boom").await);
        assert!(update(&db, id, json!({"run_at": "2999-01-01Z"})).await);
        assert_shows(&db.job(id).await, &json!({"state": "scheduled", "run_at": db.moment("2999-01-01Z").await}));
    }

    assert!(update(&db, id, json!({"delay": "0", "max_attempts": 1})).await);
    db.round().await;
    let last = worker.only_held().await;
    assert_shows(&last, &json!({"attempt": 3, "attempts_left": 0}));
    worker.fail(&last, "boom").await;
    assert_eq!(db.state(id).await, "failed");
}

#[tokio::test]
async fn a_job_moves_to_another_pool_with_its_key_parents_and_dependants() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "far", "pool": "far"})).await;
    let parent = db.enqueue(json!({"unique_key": "k"})).await;
    let child = db.enqueue(json!({"depends_on": [parent]})).await;
    let near = db.worker("near", json!({"kinds": ["other"]})).await;
    let _replica = replica(&db);
    eventually_eq(async || db.explain(parent).await["reason"].take(), "no_worker").await;

    assert_eq!(db.call("update_jobs", json!({"changes": {"queue": "far", "requires": "gpu"}})).await, 2);
    assert_eq!(db.enqueue(json!({"unique_key": "k"})).await, parent);
    assert_eq!(db.rows("select name, queued from slotwise.queues").await, [json!({"name": "far", "queued": 1})]);
    let far = db.worker("far", json!({"pool": "far"})).await;
    let demand = async || db.rows("select pool, queue, waiting, reason from slotwise.demand").await;
    eventually_eq(demand, [json!({"pool": "far", "queue": "far", "waiting": 1, "reason": "labels"})]).await;

    assert_eq!(db.call("update_jobs", json!({"queue": "far", "changes": {"reset": ["requires"]}})).await, 2);
    assert_eq!(db.state(child).await, "blocked");
    for job in [parent, child] {
        let held = next_held(&far).await;
        assert_shows(&held, &json!({"job_id": job, "queue": "far"}));
        far.complete(&held).await;
    }
    assert_eq!(near.held_jobs().await, NO_JOBS);
}

#[tokio::test]
async fn a_job_that_is_changed_gives_up_the_room_that_it_reserved() {
    let db = Db::new().await;
    configure_pool(&db, json!({"reserve_after": "0"})).await;
    db.worker("a", json!({"slots": 9, "resources": {"cpu": 2}})).await;
    let _replica = replica(&db);
    let needing = async |cpu| db.enqueue(json!({"resources": {"cpu": cpu}})).await;
    let running = needing(1).await;
    eventually_eq(async || db.state(running).await, "running").await;
    let (large, small) = (needing(2).await, needing(1).await);
    eventually_eq(async || db.explain(small).await["reason"].take(), "reserved").await;
    assert!(update(&db, large, json!({"resources": {"cpu": 3}})).await);
    eventually_eq(async || db.state(small).await, "running").await;
    eventually_eq(async || db.explain(large).await["reason"].take(), "too_large").await;
}
