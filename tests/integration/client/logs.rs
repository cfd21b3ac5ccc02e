//! Reading logs and checkpoints from Rust.

use futures_util::{StreamExt, TryStreamExt};
use slotwise::{Client, Error, JobId, LogFilter};

use crate::support::{Db, json, soon};

#[tokio::test]
async fn a_log_is_followed_through_a_retry_to_its_last_chunk() {
    let db = Db::new().await;
    let client = Client::new(slotwise::connect(&db.url_with_access("client", "client").await).await.unwrap());
    let (worker, job) = (db.worker("a", json!({})).await, JobId::from(db.enqueue(json!({"retry_delay": "0"})).await));
    let mut log = client.follow_logs(job, LogFilter::all());
    let (first, ()) = tokio::join!(soon(log.try_next()), async {
        db.round().await;
        let held = worker.only_held().await;
        worker.report("append_log", &held, json!({"text": "first"})).await;
        worker.fail(&held, "again").await;
    });
    let first = first.unwrap().unwrap();
    assert_eq!((first.attempt, first.text.as_str()), (1, "first"));

    db.round().await;
    db.execute("select slotwise.append_log(worker, id, n::text) from slotwise.assignment, generate_series(1, 450) n")
        .await;
    worker.complete_all().await;
    let rest: Vec<String> = soon(log.map_ok(|chunk| chunk.text).try_collect()).await.unwrap();
    assert_eq!(rest, Vec::from_iter((1..=450).map(|number| number.to_string())));

    let all = LogFilter::all();
    for (filter, count) in [(all, 451), (all.attempt(1), 1), (all.after(first.chunk), 450), (all.member(1), 0)] {
        assert_eq!(client.logs(job, filter).await.unwrap().len(), count, "{filter:?}");
    }
    let unknown: Vec<_> = soon(client.follow_logs(JobId::from(404), all).collect()).await;
    assert!(matches!(unknown[..], [Err(Error::NotFound(_))]), "{unknown:?}");
}

#[tokio::test]
async fn checkpoints_progress_and_the_exit_status_are_read_exactly() {
    let db = Db::new().await;
    let client = Client::new(slotwise::connect(&db.url_with_access("viewer", "viewer").await).await.unwrap());
    let (worker, job) = (db.worker("a", json!({})).await, db.enqueue(json!({})).await);
    db.round().await;
    let exact = "0.12345678901234567890123";
    db.execute(format!(
        "select slotwise.save_checkpoint(worker, id, 'loss', '{exact}'), slotwise.set_progress(worker, id, '{exact}'),
             slotwise.cancel(job_id) from slotwise.assignment"
    ))
    .await;
    worker.report("fail", &worker.only_held().await, json!({"error": "stopped", "exit_status": 143})).await;

    assert_eq!(client.checkpoints(job.into()).await.unwrap()["loss"].get(), exact);
    assert_eq!(client.attempts(job.into()).await.unwrap()[0].exit_status, Some(143));
    let job = client.job(job.into()).await.unwrap();
    assert_eq!((job.progress.unwrap().get(), job.cancel_requested, job.exit_status), (exact, true, Some(143)));
}
