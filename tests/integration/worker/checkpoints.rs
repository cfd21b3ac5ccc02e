//! What an attempt saves for the next.

use std::time::Duration;

use slotwise::Error;

use super::*;

#[tokio::test]
async fn a_retry_skips_the_steps_that_are_done() {
    for poll_only in [false, true] {
        let db = Db::new().await;
        let worker = Worker::builder("w").poll_only(poll_only).handle(|_: Task, context| async move {
            let first = context.step("first", async { Ok(context.attempt()) }).await?;
            let announce = async {
                context.log("announced");
                Ok(())
            };
            context.step("without a value", announce).await?;
            let flaky = async {
                anyhow::ensure!(context.attempt() == 3, "not yet");
                Ok(context.attempt())
            };
            Ok([first, context.step("flaky", flaky).await?])
        });
        let (_, url) = worker_role(&db).await;
        let _running = RunningWorker::start_at(&db, &url, worker).await;
        let id = db.enqueue(json!({"retry_delay": "0s"})).await;
        assert_eq!(finished(&db, id).await["result"], json!([1, 3]));
        assert_eq!(log_of(&db, id).await, "announced\n");
    }
}

#[tokio::test]
async fn a_checkpoint_is_replaced_unless_it_is_refused_or_rolled_back() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker()).await;
    db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    let epoch = async || context.checkpoint::<u32>("epoch").await.unwrap();
    assert_eq!(epoch().await, None);
    context.save_checkpoint("epoch", 1).await.unwrap();
    context.save_checkpoint("other", "text").await.unwrap();

    let refusal = context.save_checkpoint("epoch", "x".repeat(16 << 20)).await;
    assert!(matches!(&refusal, Err(Error::LimitExceeded(why)) if why.contains("epoch")), "{refusal:?}");
    let refusal = context.checkpoint::<u32>("other").await;
    assert!(matches!(&refusal, Err(Error::InvalidArgument(why)) if why.contains("other")), "{refusal:?}");

    for (commits, expected) in [(false, 1), (true, 2)] {
        let mut transaction = db.pool.begin().await.unwrap();
        context.save_checkpoint_in(&mut transaction, "epoch", 2).await.unwrap();
        assert_eq!(epoch().await, Some(1));
        if commits { transaction.commit().await } else { transaction.rollback().await }.unwrap();
        assert_eq!(epoch().await, Some(expected));
    }
}

#[tokio::test]
async fn saving_outlasts_an_outage() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker()).await;
    db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    db.execute(
        "create sequence calls;
        create function crash() returns trigger language plpgsql as $$ begin
            perform pg_terminate_backend(pg_backend_pid()), pg_sleep(60) where nextval('public.calls') < 3;
            return null;
        end $$;
        create trigger crash before insert on slotwise.checkpoint execute function crash()",
    )
    .await;
    soon(context.save_checkpoint("epoch", 1)).await.unwrap();
    assert_eq!(db.value("select last_value from calls").await, 3);
}

#[tokio::test]
async fn a_lost_attempt_records_nothing() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let mut running = RunningWorker::start(&db, handlers.worker().grace_period(Duration::MAX)).await;
    let id = db.enqueue(json!({"max_attempts": 1})).await;
    let context = handlers.started(1).await;
    db.call("evict_worker", json!({"name": "w"})).await;
    eventually_eq(async || db.outcomes(id).await, ["lost"]).await;

    context.log("stale");
    context.set_progress("stale").unwrap();
    let refusal = context.save_checkpoint("stale", 1).await;
    assert!(matches!(refusal, Err(Error::AssignmentLost(_))), "{refusal:?}");
    handlers.let_finish(1);
    running.shutdown.cancel();
    running.ended().await.unwrap();
    assert_eq!((log_of(&db, id).await, db.job(id).await["progress"].take()), (String::new(), Value::Null));
    assert_eq!(context.checkpoint::<Value>("stale").await.unwrap(), None);
}
