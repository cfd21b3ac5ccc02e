//! What a handler knows and can do through its `Context`.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use slotwise::Error;
use sqlx::PgPool;

use super::*;

#[tokio::test]
async fn a_handler_knows_its_attempt() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().devices("gpu", ["a", "b"])).await;
    let job =
        json!({"queue": "q", "max_attempts": 3, "metadata": {"trace": 7}, "timeout": "1h", "resources": {"gpu": 2}});
    let id = db.enqueue(job).await;

    let context = handlers.started(1).await;
    assert_eq!((context.job_id(), context.attempt(), context.attempts_left()), (id.into(), 1, 2));
    assert_eq!((context.queue(), context.worker()), ("q", "w"));
    assert_eq!(context.metadata().unwrap(), Some(json!({"trace": 7})));
    assert_eq!(context.devices("gpu"), ["a", "b"]);
    assert!(context.devices("disk").is_empty() && context.peers().is_empty() && context.member().is_none());
    let left = context.deadline().unwrap() - Instant::now();
    assert!(Duration::from_mins(50) < left && left <= Duration::from_mins(60), "{left:?}");
}

#[tokio::test]
async fn a_handler_reads_the_results_of_its_parents() {
    let db = Db::new().await;
    let worker = Worker::builder("w").handle(|Task(payload), context| async move {
        let parents: BTreeMap<_, Option<i64>> = context.parent_results().await?;
        Ok(if parents.is_empty() { payload } else { json!(parents) })
    });
    let _running = RunningWorker::start(&db, worker).await;
    let parents = db.enqueue_many([json!({"payload": 5}), json!({"payload": null})]).await;
    let child = db.enqueue(json!({"depends_on": parents})).await;
    assert_eq!(finished(&db, child).await["result"], json!({parents[0].to_string(): 5, parents[1].to_string(): null}));
}

#[tokio::test]
async fn a_handler_relabels_its_worker() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().label("old", 1)).await;
    db.enqueue(json!({})).await;
    handlers.started(1).await.set_labels([("model", "warm")]).await.unwrap();
    assert_eq!(worker_row(&db).await["labels"], json!({"model": "warm"}));
}

/// Writes a row and completes the job in one transaction, which ends as the payload says.
async fn write(Task(ending): Task, context: Context, pool: PgPool) -> anyhow::Result<&'static str> {
    let mut transaction = pool.begin().await?;
    sqlx::query("insert into written values ($1)").bind(context.job_id()).execute(&mut *transaction).await?;
    context.complete_in(&mut transaction, "from the transaction").await?;
    match ending.as_str().unwrap() {
        "commit" => transaction.commit().await?,
        "forget" => {}
        "fail" => anyhow::bail!("before the commit"),
        _ => {
            transaction.commit().await?;
            anyhow::bail!("after the commit")
        }
    }
    Ok("from the handler")
}

#[tokio::test]
async fn a_job_completed_in_a_transaction_shares_its_fate() {
    for poll_only in [false, true] {
        let db = Db::new().await;
        db.execute("create table written (job bigint)").await;
        let pool = db.pool.clone();
        let worker = Worker::builder("w").slots(4).handle(move |job, context| write(job, context, pool.clone()));
        let _running = RunningWorker::start(&db, worker.poll_only(poll_only)).await;
        let endings = ["commit", "commit and fail", "forget", "fail"];
        let ids = db.enqueue_many(endings.map(|ending| json!({"payload": ending, "max_attempts": 1}))).await;

        assert_fails(&db, ids[2], "did not commit").await;
        assert_fails(&db, ids[3], "before the commit").await;
        for id in &ids[..2] {
            assert_eq!(finished(&db, *id).await["result"], "from the transaction");
        }
        assert_eq!(db.column("select job from written order by job").await, ids[..2]);
    }
}

#[tokio::test]
async fn a_lost_attempt_cannot_complete_in_a_transaction() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::MAX)).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    db.call("evict_worker", json!({"name": "w"})).await;
    eventually_eq(async || db.outcomes(id).await, ["lost"]).await;

    let refusal = context.complete_in(&mut db.pool.begin().await.unwrap(), ()).await;
    assert!(matches!(refusal, Err(Error::AssignmentLost(job)) if job == id.into()), "{refusal:?}");
}
