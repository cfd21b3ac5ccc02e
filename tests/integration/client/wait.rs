//! Waiting for a result from Rust.

use slotwise::{Client, Error, JobId, JobState};

use crate::{
    client::enqueue::task,
    support::{Db, Server, eventually, json, soon},
};

#[tokio::test]
async fn a_result_comes_back_as_the_type_asked_for() {
    let db = Db::new().await;
    let (client, worker) = (Client::new(db.pool.clone()), db.worker("a", json!({})).await);
    let id = client.enqueue(task()).await.unwrap();
    let (result, ()) = tokio::join!(soon(client.wait::<Vec<u8>>(id)), async {
        db.round().await;
        worker.report("complete", &worker.only_held().await, json!({"result": [1, 2]})).await;
    });
    assert_eq!(result.unwrap(), [1, 2]);
    assert!(matches!(client.wait::<String>(id).await, Err(Error::UnexpectedResult { job, .. }) if job == id));
}

#[tokio::test]
async fn a_job_that_does_not_complete_gives_its_state_and_error() {
    let db = Db::new().await;
    let (client, worker) = (Client::new(db.pool.clone()), db.worker("a", json!({})).await);
    let failed = client.enqueue(task().max_attempts(1)).await.unwrap();
    let cancelled = client.enqueue(task()).await.unwrap();
    client.cancel(cancelled).await.unwrap();
    db.round().await;
    worker.fail(&worker.only_held().await, "out of ink").await;

    let error = soon(client.wait::<()>(failed)).await.unwrap_err();
    assert_eq!(error.to_string(), format!("job {failed} ended as failed: out of ink"));
    let error = soon(client.wait::<()>(cancelled)).await.unwrap_err();
    assert!(matches!(error, Error::NotCompleted { state: JobState::Cancelled, .. }), "{error}");
    assert!(matches!(soon(client.wait::<()>(JobId::from(404))).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn waiting_outlasts_a_crash_of_postgres() {
    let db = Server::dedicated().await.db().await;
    let worker = db.worker("a", json!({})).await;
    let id = db.enqueue(json!({})).await;
    db.round().await;
    let held = worker.only_held().await;

    let client = Client::new(slotwise::connect(&db.url).await.unwrap());
    db.server.crash().await;
    let waiting = tokio::spawn({
        let client = client.clone();
        async move { client.wait::<()>(id.into()).await }
    });
    // By the time that this call has given up, so has the first of the wait.
    assert!(client.health().await.unwrap_err().is_transient());
    db.server.start_again().await;
    eventually(async || db.try_execute("select").await.is_ok()).await;
    assert!(worker.complete(&held).await);
    soon(waiting).await.unwrap().unwrap();
}
