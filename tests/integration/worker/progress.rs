//! A handler's progress.

use slotwise::Error;

use super::*;

#[tokio::test]
async fn the_latest_progress_shows_while_the_job_runs_and_the_last_stays() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker()).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    (1..=10_000).for_each(|done| context.set_progress(json!({"done": done})).unwrap());
    eventually_eq(async || db.job(id).await["progress"].take(), json!({"done": 10_000})).await;

    context.set_progress("all").unwrap();
    handlers.let_finish(1);
    assert_eq!(finished(&db, id).await["progress"], "all");
}

#[tokio::test]
async fn a_progress_that_is_refused_says_why_and_the_job_goes_on() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker()).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;

    // Postgres prints three bytes for each.
    let (most, one_more) = (vec![0; 2730], vec![0; 2731]);
    context.set_progress(&most).unwrap();
    let refusal = context.set_progress(one_more);
    assert!(matches!(&refusal, Err(Error::LimitExceeded(why)) if why.contains("progress")), "{refusal:?}");
    eventually_eq(async || db.job(id).await["progress"].take(), json!(most)).await;

    context.log("beside it");
    context.set_progress("only Postgres refuses \0").unwrap();
    handlers.let_finish(1);
    let job = finished(&db, id).await;
    assert_eq!((&job["state"], &job["progress"]), (&json!("completed"), &json!(most)));
    let log = log_of(&db, id).await;
    assert!(log.starts_with("beside it\n[slotwise: the progress was refused: "), "{log}");
}
