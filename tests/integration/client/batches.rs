//! Batches through the Rust client.

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt};
use slotwise::{Client, Error, JobChanges, JobFilter, JobState};

use crate::support::*;

#[tokio::test]
async fn a_client_awaits_reads_and_cancels_a_batch_and_an_operator_retries_it() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3})).await;
    let client = Client::new(slotwise::connect(&db.url_with_access("client", "client").await).await.unwrap());
    assert!(matches!(client.batch("b").await, Err(Error::NotFound(_))));
    assert!(matches!(soon(client.wait_for_batch("b")).await, Err(Error::NotFound(_))));
    assert_eq!(client.batch_results::<u8>("b").count().await, 0);

    db.enqueue_many(vec![json!({"batch": "b", "max_attempts": 1}); 4]).await;
    db.round().await;
    let held = worker.held().await;
    worker.report("complete", &held[0], json!({"result": "seven"})).await;
    worker.report("complete", &held[1], json!({"result": 7})).await;
    worker.fail(&held[2], "no").await;
    let mut readings = Vec::new();
    let seen = tokio::sync::Notify::new();
    let watching = client.watch_batch("b", |batch| {
        readings.push(batch.ended());
        seen.notify_one();
    });
    let cancelling = async {
        seen.notified().await;
        client.cancel_batch("b").await.unwrap()
    };
    let (batch, cancelled) = soon(async { tokio::join!(watching, cancelling) }).await;
    let batch = batch.unwrap();
    assert_eq!((cancelled, readings[0], batch.completed, batch.failed, batch.cancelled), (1, 3, 2, 1, 1));
    assert!(batch.has_ended() && !batch.has_completed() && batch.finished_at.is_some());

    let mut results = client.batch_results::<u8>("b");
    assert!(matches!(results.next().await, Some(Err(Error::UnexpectedResult { .. }))));
    let rest: Vec<_> = results.map_ok(|job| (job.state, job.result)).try_collect().await.unwrap();
    assert_eq!(rest, [(JobState::Completed, Some(7)), (JobState::Failed, None), (JobState::Cancelled, None)]);
    let page = client.batch_results_page::<u8>("b", Some(2.into()), 1).await.unwrap();
    assert_eq!(json!(page), json!([{"job_id": 3, "state": "failed", "result": null, "error": "no"}]));

    let operator = Client::new(slotwise::connect(&db.url_with_access("operator", "operator").await).await.unwrap());
    assert_eq!(operator.retry_batch("b").await.unwrap(), 2);
    assert_eq!(operator.batches(9).await.unwrap()[0].waiting, 2);
}

#[tokio::test]
async fn the_stream_of_results_has_each_job_once_however_the_pages_fall() {
    let db = Db::new().await;
    for total in [15, 16, 17, 80, 2500] {
        let name = total.to_string();
        let ids = db.enqueue_many(vec![json!({"batch": name}); total]).await;
        let read = Client::new(db.pool.clone()).batch_results::<()>(&name).map_ok(|job| i64::from(job.job_id));
        assert_eq!(read.try_collect::<Vec<_>>().await.unwrap(), ids);
    }
}

#[tokio::test]
async fn jobs_are_chosen_by_their_batch_and_by_when_they_ended() {
    let db = Db::new().await;
    let client = Client::new(db.pool.clone());
    let ids = db.enqueue_many(["a", "b", "b"].map(|batch| json!({"batch": batch}))).await;
    let listed = async |filter| Vec::from_iter(client.jobs(filter).await.unwrap().iter().map(|job| i64::from(job.id)));
    assert_eq!(client.update_jobs(JobFilter::all().batch("b"), JobChanges::new().priority(3)).await.unwrap(), 2);
    assert_eq!(client.cancel_jobs(JobFilter::all().batch("a")).await.unwrap(), 1);
    let between: DateTime<Utc> = sqlx::query_scalar("select now()").fetch_one(&db.pool).await.unwrap();
    client.cancel(ids[1].into()).await.unwrap();

    assert_eq!(listed(JobFilter::all().batch("b")).await, [ids[2], ids[1]]);
    assert_eq!(listed(JobFilter::all().finished_before(between)).await, [ids[0]]);
    assert_eq!(listed(JobFilter::all().finished_after(between)).await, [ids[1]]);
    assert_eq!(client.retry_jobs(JobFilter::all().finished_after(between)).await.unwrap(), 1);
    assert_eq!(db.state(ids[0]).await, "cancelled");
}
