//! Many connections edit a few keys while several replicas start and retry their holders.

use std::{cell::Cell, time::Duration};

use fastrand::Rng;
use futures_util::future::join_all;

use super::*;

const EDITORS: u64 = 6;
const TURNS: usize = 40;

const TABLE: &str = "(job_id bigint, payload jsonb, at bigint generated always as identity)";

/// Completes, fails or releases all that the worker holds, and notes the payloads that it got.
async fn work(db: &Db, worker: &SqlWorker, rng: &mut Rng) {
    for held in worker.held().await {
        db.execute(format!("insert into received values ({}, '{}')", held["job_id"], held["payload"])).await;
        let (report, arguments) = match rng.u32(..6) {
            0 => ("fail", json!({"error": "once"})),
            1 => ("release", json!({})),
            _ => ("complete", json!({})),
        };
        assert!(worker.report(report, &held, arguments).await);
    }
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// Runs `editors` beside three replicas and a worker, and then until every job has finished.
async fn race(db: &Db, editors: impl Future) {
    db.execute(format!("create table received {TABLE}")).await;
    let worker = db.worker("a", json!({"slots": 20})).await;
    let _replicas = [replica(db), replica(db), replica(db)];
    let (done, mut rng) = (Cell::new(false), Rng::with_seed(0));
    let editing = async {
        editors.await;
        done.set(true);
    };
    let working = async {
        while !done.get() {
            work(db, &worker, &mut rng).await;
        }
    };
    tokio::join!(editing, working);
    let unfinished = async || {
        work(db, &worker, &mut rng).await;
        db.value("select count(*) from slotwise.jobs where finished_at is null").await
    };
    eventually_eq(unfinished, 0).await;
}

fn job(rng: &mut Rng, key: u32, words: &[&str]) -> Value {
    eager(json!({
        "kind": "task", "unique_key": key.to_string(), "payload": rng.u32(..), "max_attempts": 1000,
        "on_conflict": rng.choice(words), "unique_until": rng.choice(["finished", "started"]),
        "delay": rng.choice(["0", "0", "20 ms"]),
    }))
}

/// Repeats the statements after 40001, as an application would, and fails on a deadlock.
async fn transact(sql: &Sql, level: &str, statements: &str) {
    while let Err(error) = sql.try_execute(&format!("begin isolation level {level}; {statements}; commit")).await {
        assert!(
            error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == "40001"),
            "{error}"
        );
        sql.execute("rollback").await;
    }
}

#[tokio::test]
async fn no_edit_is_lost_to_a_start_a_failure_or_an_update() {
    let db = Db::new().await;
    db.execute(format!("create table edit {TABLE}")).await;
    let editor = async |seed| {
        let (sql, mut rng) = (db.connect().await, Rng::with_seed(seed));
        let level = if seed % 3 == 0 { "repeatable read" } else { "read committed" };
        for _ in 0..TURNS {
            let key = rng.u32(..4);
            let job = job(&mut rng, key, &["update", "replace"]);
            let edit = format!(
                "insert into edit (job_id, payload) select id, '{}' from slotwise.enqueue_many('[{job}]');
                 select pg_sleep({})",
                job["payload"],
                rng.f32() / 200.0
            );
            transact(&sql, level, &edit).await;
            let meddling = match rng.u32(..6) {
                0 => format!(r#"select slotwise.update_jobs(kind => 'task', changes => '{{"priority": {seed}}}')"#),
                _ => format!("select pg_sleep({})", rng.f32() / 30.0),
            };
            transact(&sql, level, &meddling).await;
        }
    };
    race(&db, join_all((0..EDITORS).map(editor))).await;

    // A job's edits are numbered under its lock. Its last must be what its last attempt got.
    let lost = "
        select * from (select distinct on (job_id) job_id, payload from edit order by job_id, at desc) last
        except (select distinct on (job_id) job_id, payload from received order by job_id, at desc)";
    assert_eq!(db.rows(lost).await, [""; 0]);
    let jobs = db.count("completed").await;
    assert!(4 < jobs && jobs < EDITORS * TURNS as u64, "some edits must join a job and some start one: {jobs}");
}

#[tokio::test]
async fn no_edit_goes_to_a_job_after_its_cancellation() {
    let db = Db::new().await;
    let editor = async |seed| {
        let (sql, mut rng) = (db.connect().await, Rng::with_seed(seed));
        for _ in 0..TURNS {
            let key = rng.u32(..2);
            let edits = [(); 2].map(|()| job(&mut rng, key, &["update", "replace"]));
            let doomed = db.enqueue(edits[0].clone()).await;
            transact(&sql, "read committed", &format!("select slotwise.cancel({doomed})")).await;
            assert_ne!(db.enqueue(edits[1].clone()).await, doomed);
        }
    };
    race(&db, join_all((0..EDITORS).map(editor))).await;
}

#[tokio::test]
async fn lists_with_the_same_keys_in_any_order_never_deadlock() {
    let db = Db::new().await;
    let editor = async |seed| {
        let (sql, mut rng) = (db.connect().await, Rng::with_seed(seed));
        for _ in 0..TURNS / 2 {
            let mut keys = Vec::from_iter((0..12).chain(0..12));
            rng.shuffle(&mut keys);
            let list = Value::from_iter(keys.into_iter().map(|key| job(&mut rng, key, &["keep", "update", "replace"])));
            transact(&sql, "read committed", &format!("select slotwise.enqueue_many('{list}')")).await;
            let bulk = ["cancel_jobs(max_count => 3)", "retry_jobs()", r#"update_jobs(changes => '{"priority": 1}')"#];
            transact(&sql, "read committed", &format!("select slotwise.{}", rng.choice(bulk).unwrap())).await;
        }
    };
    race(&db, join_all((0..EDITORS).map(editor))).await;
}
