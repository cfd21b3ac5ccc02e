//! A call that had to wait may find its row changed. It must not keep that lock while it waits for the next.
//!
//! An open transaction stands for a list or a bulk change that has got halfway through its keys.

use super::*;

fn keyed(key: &str, arguments: Value) -> Value {
    eager(merged(json!({"kind": "task", "unique_key": key}), arguments))
}

async fn begin(db: &Db) -> Sql {
    let transaction = db.read_committed().await;
    transaction.execute("begin").await;
    transaction
}

async fn cancelled(db: &Db, key: &str) -> i64 {
    let job = db.enqueue(keyed(key, json!({}))).await;
    assert!(operate(db, "cancel", job).await);
    job
}

async fn update(sql: &Sql, job: i64) {
    assert_eq!(sql.call("update_job", json!({"job_id": job, "priority": 1})).await, true);
}

async fn updating(db: &Db, job: i64) -> Sql {
    let transaction = begin(db).await;
    update(&transaction, job).await;
    transaction
}

async fn until_blocked_by(db: &Db, transaction: &Sql) {
    let pid = transaction.value("select pg_backend_pid()").await;
    let blocked = format!("select count(*) from pg_stat_activity where {pid} = any (pg_blocking_pids(pid))");
    eventually_eq(async || db.value(&blocked).await, 1).await;
}

#[tokio::test]
async fn a_retry_lets_go_of_a_job_that_another_has_put_back() {
    let db = Db::new().await;
    let (put_back, _) = (cancelled(&db, "b").await, cancelled(&db, "a").await);
    let (first_retry, list) = (begin(&db).await, begin(&db).await);
    assert!(operate(&first_retry, "retry", put_back).await);
    list.enqueue(keyed("a", json!({}))).await;

    let meanwhile = async {
        until_blocked_by(&db, &first_retry).await;
        first_retry.commit().await;
        until_blocked_by(&db, &list).await;
        assert_eq!(list.enqueue(keyed("b", json!({"on_conflict": "replace"}))).await, put_back);
        list.commit().await;
    };
    let waiter = db.read_committed().await;
    assert_eq!(tokio::join!(waiter.call("retry_jobs", json!({})), meanwhile).0, 0);
}

#[tokio::test]
async fn an_edit_lets_go_of_a_job_that_has_lost_the_key() {
    for is_in_a_list in [false, true] {
        let db = Db::new().await;
        let older = cancelled(&db, "a").await;
        let newer = db.enqueue(keyed("a", json!({"unique_until": "started"}))).await;
        let worker = db.worker("w", json!({})).await;
        db.round().await;
        assert!(worker.fail(&worker.only_held().await, "once").await);
        let obstacle = updating(&db, newer).await;

        let job = keyed("a", json!({"on_conflict": "update", "payload": "edited"}));
        let editor = db.read_committed().await;
        let edit = async { if is_in_a_list { editor.enqueue_many([job]).await[0] } else { editor.enqueue(job).await } };
        let meanwhile = async {
            until_blocked_by(&db, &obstacle).await;
            assert!(operate(&db, "retry", older).await);
            let bulk_update = updating(&db, older).await;
            obstacle.commit().await;
            until_blocked_by(&db, &bulk_update).await;
            update(&bulk_update, newer).await;
            bulk_update.commit().await;
        };
        assert_eq!(tokio::join!(edit, meanwhile).0, older);
        assert_eq!(db.job(older).await["payload"], "edited");
    }
}

#[tokio::test]
async fn a_bulk_update_does_not_go_back_for_a_job_that_waits_again() {
    let db = Db::new().await;
    let until_started = |key| keyed(key, json!({"unique_until": "started"}));
    let jobs = db.enqueue_many(["a", "b", "c", "d"].map(until_started)).await;
    let (at_a, at_d, list) = (updating(&db, jobs[0]).await, updating(&db, jobs[3]).await, begin(&db).await);

    let meanwhile = async {
        until_blocked_by(&db, &at_a).await;
        assert!(operate(&db, "cancel", jobs[1]).await);
        at_a.commit().await;
        until_blocked_by(&db, &at_d).await;
        assert!(operate(&db, "retry", jobs[1]).await);
        assert_eq!(list.enqueue(until_started("b")).await, jobs[1]);
        at_d.commit().await;
        assert_eq!(list.enqueue(until_started("c")).await, jobs[2]);
        list.commit().await;
    };
    let waiter = db.read_committed().await;
    assert_eq!(tokio::join!(waiter.call("update_jobs", json!({"changes": {"priority": 2}})), meanwhile).0, 3);
}

#[tokio::test]
async fn an_update_finds_a_job_whose_parent_is_being_settled() {
    let db = Db::new().await;
    let parent = db.enqueue(json!({})).await;
    let child = db.enqueue(keyed("a", json!({"depends_on": [parent], "run_if": "ended", "delay": "1 hour"}))).await;
    assert!(operate(&db, "cancel", parent).await);
    let settling = begin(&db).await;
    settling.execute(format!("select slotwise._settle_dependencies('{{{parent}}}')")).await;

    let meanwhile = async {
        until_blocked_by(&db, &settling).await;
        settling.commit().await;
    };
    let waiter = db.read_committed().await;
    tokio::join!(update(&waiter, child), meanwhile);
    assert_eq!(db.job(child).await["priority"], 1);
}
