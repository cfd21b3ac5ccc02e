//! Sticky keys and workers, also when the home is full or gone.

use super::*;

async fn homes(db: &Db) -> Vec<Value> {
    db.column("select worker from slotwise.sticky_bindings order by pool, sticky_key, worker").await
}

/// Workers "a" and "b", with the key "model" bound to "a" by a job that has completed.
async fn bound_to_a(db: &Db) -> (SqlWorker, SqlWorker) {
    let a = db.worker("a", json!({})).await;
    db.enqueue(json!({"sticky_key": "model"})).await;
    db.round().await;
    a.complete_all().await;
    (a, db.worker("b", json!({"slots": 9, "labels": {"fast": true}})).await)
}

#[tokio::test]
async fn a_key_binds_at_once_and_its_home_beats_any_score() {
    let db = Db::new().await;
    db.worker("a", json!({"slots": 3})).await;
    db.worker("b", json!({"slots": 3, "labels": {"fast": true}})).await;
    let jobs = [json!({"sticky_key": "model"}), json!({"sticky_key": "model", "prefers": {"fast": 100}})];
    let ids = db.enqueue_many(jobs).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["a", "a"]);
    assert_eq!(homes(&db).await, ["a"]);
}

#[tokio::test]
async fn a_soft_job_goes_to_the_worker_that_it_names_or_else_to_any_and_binds_nothing() {
    let db = Db::new().await;
    db.worker("roomy", json!({"slots": 9})).await;
    db.worker("small", json!({})).await;
    let ids = db.enqueue_many(["small", "small", "absent"].map(|name| json!({"sticky_worker": name}))).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["small", "roomy", "roomy"]);
    assert_eq!(homes(&db).await, [""; 0]);
}

#[tokio::test]
async fn a_full_home_is_kept_while_only_impatient_soft_jobs_go_elsewhere() {
    let db = Db::new().await;
    let _workers = bound_to_a(&db).await;
    let ways = [json!({}), json!({}), json!({"sticky_wait": "1 hour"}), json!({"sticky": "hard"})];
    let ids = db.enqueue_many(ways.map(|way| merged(json!({"sticky_key": "model"}), way))).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["a", "b", "-", "-"]);

    let _replica = replica(&db);
    let brief = db.enqueue(json!({"sticky_key": "model", "sticky_wait": "200 ms"})).await;
    eventually_eq(async || db.placed(&[brief]).await, ["b"]).await;
    assert_eq!(homes(&db).await, ["a"]);
}

#[tokio::test]
async fn a_soft_key_moves_at_once_from_a_home_that_lacks_more_than_room() {
    for (function, needs) in [
        ("drain_worker", json!({})),
        ("evict_worker", json!({})),
        ("resume_worker", json!({"slots": 2})),
        ("resume_worker", json!({"requires": "fast"})),
    ] {
        let db = Db::new().await;
        let _workers = bound_to_a(&db).await;
        db.call(function, json!({"name": "a"})).await;
        let job = db.enqueue(merged(json!({"sticky_key": "model", "sticky_wait": "1 hour"}), needs)).await;
        db.round().await;
        assert_eq!(db.placed(&[job]).await, ["b"]);
        assert_eq!(homes(&db).await, ["b"]);
    }
}

#[tokio::test]
async fn a_hard_job_waits_with_a_reason_until_its_workers_name_is_back() {
    let db = Db::new().await;
    let _workers = bound_to_a(&db).await;
    let _replica = replica(&db);
    db.call("evict_worker", json!({"name": "a"})).await;
    let jobs = [json!({"sticky_key": "model", "sticky": "hard"}), json!({"sticky_worker": "a", "sticky": "hard"})];
    let ids = db.enqueue_many(jobs).await;
    for &job in &ids {
        eventually_eq(async || db.explain(job).await["reason"].take(), "sticky").await;
    }
    let reborn = db.worker("a", json!({"slots": 2})).await;
    eventually_eq(async || reborn.held_jobs().await, ids).await;
}

#[tokio::test]
async fn unbinding_frees_a_hard_job_whose_home_fails_its_requirement() {
    let db = Db::new().await;
    let _workers = bound_to_a(&db).await;
    let _replica = replica(&db);
    let job = db.enqueue(json!({"sticky_key": "model", "sticky": "hard", "requires": "fast"})).await;
    eventually_eq(async || db.explain(job).await["reason"].take(), "sticky").await;

    assert_eq!(db.call("unbind", json!({"sticky_key": "model", "pool": "other"})).await, false);
    assert_eq!(db.call("unbind", json!({"sticky_key": "model"})).await, true);
    eventually_eq(async || db.placed(&[job]).await, ["b"]).await;
    assert_eq!(homes(&db).await, ["b"]);
}

#[tokio::test]
async fn a_key_has_a_home_in_each_pool() {
    let db = Db::new().await;
    let _workers = bound_to_a(&db).await;
    configure_queue(&db, json!({"queue": "far", "pool": "other"})).await;
    db.worker("remote", json!({"pool": "other"})).await;
    db.enqueue(json!({"queue": "far", "sticky_key": "model", "sticky": "hard"})).await;
    db.round().await;
    assert_eq!(homes(&db).await, ["a", "remote"]);
}

fn of_three_homes() -> Value {
    json!({"sticky_key": "model", "sticky": "hard", "sticky_homes": 3})
}

#[tokio::test]
async fn a_key_gets_so_many_homes_and_no_more_with_several_replicas() {
    let db = Db::new().await;
    let mut workers = Vec::new();
    for name in ["a", "b", "c", "d", "e"] {
        workers.push(db.worker(name, json!({"slots": 2})).await);
    }
    let _replicas = [replica(&db), replica(&db), replica(&db)];
    let mut ids = Vec::new();
    for _ in 0..7 {
        ids.push(db.enqueue(of_three_homes()).await);
    }
    eventually_eq(async || db.explain(ids[6]).await["reason"].take(), "sticky").await;
    assert_eq!(db.placed(&ids).await, ["a", "a", "b", "b", "c", "c", "-"]);
    assert_eq!(homes(&db).await, ["a", "b", "c"]);

    workers[2].complete_all().await;
    eventually_eq(async || db.placed(&ids[6..]).await, ["c"]).await;
    assert_eq!(db.call("unbind", json!({"sticky_key": "model"})).await, true);
    assert_eq!(homes(&db).await, [""; 0]);
}

#[tokio::test]
async fn each_new_scheduler_finds_all_the_homes() {
    let db = Db::new().await;
    for name in ["a", "b", "c", "d"] {
        db.worker(name, json!({})).await;
    }
    for placed in ["a", "b", "c", "-"] {
        let job = db.enqueue(of_three_homes()).await;
        db.round().await;
        assert_eq!(db.placed(&[job]).await, [placed]);
    }
}

#[tokio::test]
async fn the_number_of_homes_is_checked_and_the_default_changes_no_class() {
    let db = Db::new().await;
    for (homes, sqlstate) in [(0, "22023"), (1025, "54000")] {
        let job = json!({"kind": "task", "sticky_key": "model", "sticky_homes": homes});
        db.refuses_call("enqueue", job.clone()).await.is(sqlstate, "sticky_homes");
        db.refuses_call("enqueue_many", json!({"jobs": [job]})).await.is(sqlstate, "sticky_homes");
    }
    db.enqueue_many([json!({"sticky_key": "model"}), json!({"sticky_key": "model", "sticky_homes": 1})]).await;
    assert_eq!(db.value("select count(distinct class) from slotwise.job where parsed is null").await, 1);
    assert_eq!(db.value("select count(parsed) from slotwise.job").await, 0);
}
