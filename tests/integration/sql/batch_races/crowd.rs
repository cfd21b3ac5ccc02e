//! Many connections crawl many batches at once, beside three replicas and retention.
//!
//! Only a running member adds to its batch or retries its failures, so each batch ends exactly once. `BATCH_SEED` fixes
//! what each job does, but not the order.

use std::{collections::BTreeSet, env, time::Duration};

use fastrand::Rng;
use futures_util::future::join_all;

use super::*;

const PRODUCERS: usize = 4;
const BATCHES_EACH: usize = 10;
const WORKERS: usize = 8;

/// What each waiter found when it started, and how its batch stands in the end.
const WAITERS: &str = "
    select w.id, w.run_if, w.state, w.attempt, w.result as found, to_jsonb(b) as batch,
        exists (
            select from slotwise.jobs m join slotwise.attempts a on a.job_id = m.id
            where m.batch = b.name and a.outcome = 'failed') as ever_failed,
        (select min(assigned_at) from slotwise.attempts where job_id = w.id) < b.finished_at as early
    from slotwise.jobs w join slotwise.batches b on b.name = w.after_batch
    where w.kind = 'task'";

#[tokio::test]
async fn every_waiter_of_a_crowd_is_judged_once_by_its_whole_batch() {
    let seed = env::var("BATCH_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let db = Db::new().await;
    configure_queue(&db, json!({"queue": "members", "retention": "0", "failed_retention": "0"})).await;
    let _replicas = [replica(&db), replica(&db), replica(&db)];

    let producers = join_all((0..PRODUCERS).map(|producer| produce(&db, producer, rng.fork())));
    let until_all_have_ended = async {
        producers.await;
        let unfinished = "select count(*) from slotwise.jobs where finished_at is null and kind = 'task'";
        let recount = async || {
            assert_counts_are_right(&db).await;
            db.value(unfinished).await
        };
        eventually_eq(recount, 0).await;
    };
    tokio::select! {
        () = until_all_have_ended => {}
        _ = join_all((0..WORKERS).map(|worker| work(&db, worker))) => unreachable!(),
    }

    let waiters = db.rows(WAITERS).await;
    assert_eq!(waiters.len(), PRODUCERS * BATCHES_EACH * 3);
    waiters.iter().for_each(assert_judged_rightly);
    let fates = BTreeSet::from_iter(waiters.iter().map(|waiter| format!("{} {}", waiter["run_if"], waiter["state"])));
    assert_eq!(fates.len(), 5, "seed {seed} leaves a case out: {fates:?}");
}

fn assert_judged_rightly(waiter: &Value) {
    let (batch, ran) = (&waiter["batch"], waiter["state"] == "completed");
    let all_completed = batch["completed"] == batch["total"];
    let is_right = match waiter["run_if"].as_str().unwrap() {
        // A replica may or may not have seen a failure before it was retried.
        "completed" => ran == all_completed || (!ran && waiter["ever_failed"] == true),
        "failed" => ran != all_completed,
        _ => ran,
    };
    assert!(is_right, "in the wrong state: {waiter}");
    assert_eq!(waiter["attempt"], i32::from(ran), "{waiter}");
    assert!(!ran || (waiter["early"] == false && waiter["found"] == *batch), "started early: {waiter}");
}

fn page(batch: &str, depth: u64, rng: &mut Rng) -> Value {
    json!({"queue": "members", "batch": batch, "payload": {"seed": rng.u32(..), "depth": depth}})
}

/// Some waiters commit with the first members, and the others at about the time that those end.
async fn produce(db: &Db, producer: usize, mut rng: Rng) {
    let sql = db.connect().await;
    for number in 0..BATCHES_EACH {
        let batch = format!("{producer}-{number}");
        let mut waiters = each_waiter().map(|job| merged(job, json!({"after_batch": batch}))).to_vec();
        rng.shuffle(&mut waiters);
        let later = waiters.split_off(rng.usize(..=3));
        let mut first = Vec::from_iter((0..rng.u32(1..4)).map(|_| page(&batch, rng.u64(..4), &mut rng)));
        // It never runs, so retention has to keep the batch for the check.
        first.push(json!({"kind": "keeper", "after_batch": batch, "run_if": "ended"}));
        first.extend(waiters);
        rng.shuffle(&mut first);
        for jobs in [first, later] {
            sql.execute("begin isolation level read committed").await;
            sql.enqueue_many(jobs).await;
            commit_slowly(&sql, &mut rng).await;
        }
    }
}

async fn work(db: &Db, number: usize) {
    let (worker, sql) = (db.worker(&number.to_string(), json!({})).await, db.connect().await);
    loop {
        let Some(held) = worker.held().await.pop() else {
            tokio::time::sleep(Duration::from_millis(20)).await;
            continue;
        };
        let job = sql.job(held["job_id"].as_i64().unwrap()).await;
        let mut rng = Rng::with_seed(job["payload"]["seed"].as_u64().unwrap_or(0));
        let (function, arguments) = if job["batch"].is_null() {
            sql.execute("begin isolation level read committed").await;
            ("complete", json!({"result": sql.call("batch", json!({"name": job["after_batch"]})).await}))
        } else {
            crawl(&sql, &job, &mut rng).await
        };
        let attempt = json!({"worker": worker.id, "assignment": held["assignment"]});
        assert_eq!(sql.call(function, merged(attempt, arguments)).await, true);
        commit_slowly(&sql, &mut rng).await;
    }
}

/// Does a member's work, and returns its report, for the transaction that this leaves open.
async fn crawl(sql: &Sql, job: &Value, rng: &mut Rng) -> (&'static str, Value) {
    let (batch, depth) = (job["batch"].as_str().unwrap(), job["payload"]["depth"].as_u64().unwrap());
    let is_retried = job["attempt"] != 1;
    let links = if depth == 0 || is_retried { 0 } else { rng.u32(..3) };
    let mut links = Vec::from_iter((0..links).map(|_| page(batch, depth - 1, rng)));
    sql.enqueue_many(links.split_off(rng.usize(..=links.len()))).await;
    sql.execute("begin isolation level read committed").await;
    sql.enqueue_many(links).await;
    if rng.u32(..4) == 0 {
        sql.call("retry_jobs", json!({"batch": batch})).await;
    }
    if !is_retried && rng.u32(..6) == 0 {
        ("fail", json!({"error": "unreachable", "retry": false}))
    } else {
        ("complete", json!({}))
    }
}

/// Lets other transactions overtake this one.
async fn commit_slowly(sql: &Sql, rng: &mut Rng) {
    sql.execute(format!("select pg_sleep({} / 1000.0); commit", rng.u32(..40))).await;
}
