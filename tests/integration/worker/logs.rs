//! A handler's log, on its way to the database.

use std::{ops::Range, time::Duration};

use super::*;
use crate::faults::rig::{Cluster, Proxy};

const LINE_BYTES: usize = 100;

fn line(number: usize) -> String {
    format!("{number:09} {}\n", "x".repeat(LINE_BYTES - 11))
}

fn log_lines(context: &Context, numbers: Range<usize>) {
    numbers.for_each(|number| context.log(&line(number)));
}

/// A worker whose handler logs as many lines as its payload says, without a pause.
fn printer() -> WorkerBuilder {
    Worker::builder("w").handle(|Task(count), context| async move {
        log_lines(&context, 0..count.as_u64().unwrap() as usize);
        Ok(())
    })
}

/// Asserts that `log` has the first and the last of `count` lines, and that its notes account for all that it lacks.
fn assert_has_start_and_end(log: &str, count: usize) {
    assert!(log.starts_with(&line(0)) && log.ends_with(&line(count - 1)));
    let (mut kept, mut missing, mut rest) = (0, 0, log);
    while let Some((text, note)) = rest.split_once("\n[slotwise: ") {
        kept += text.len();
        missing += note.split_once(' ').unwrap().0.parse::<usize>().unwrap();
        rest = note.split_once("]\n").unwrap().1;
    }
    assert!(missing > 0);
    assert_eq!(kept + rest.len() + missing, count * LINE_BYTES);
}

#[tokio::test]
async fn a_log_is_readable_while_its_job_runs_and_whole_when_it_has_ended() {
    for poll_only in [false, true] {
        let (db, handlers) = (Db::new().await, ControlledHandlers::new());
        let (_, url) = worker_role(&db).await;
        let _running = RunningWorker::start_at(&db, &url, handlers.worker().poll_only(poll_only)).await;
        let id = db.enqueue(json!({})).await;
        let context = handlers.started(1).await;
        context.log("first");
        context.log("a \0 in the second\n");
        eventually_eq(async || log_of(&db, id).await, "first\na \u{fffd} in the second\n").await;

        context.log("last");
        handlers.let_finish(1);
        finished(&db, id).await;
        context.log("too late");
        assert_eq!(log_of(&db, id).await, "first\na \u{fffd} in the second\nlast\n");
    }
}

#[tokio::test]
async fn each_of_many_short_jobs_has_its_own_log() {
    let db = Db::new().await;
    let worker = Worker::builder("w").slots(20).prefetch(100).handle(|_: Task, context| async move {
        context.log(&context.job_id().to_string());
        anyhow::ensure!(i64::from(context.job_id()) % 2 == 0, "odd");
        Ok(())
    });
    let _running = RunningWorker::start(&db, worker).await;
    db.enqueue_many(vec![json!({"max_attempts": 1}); 300]).await;
    eventually_eq(async || db.count("completed").await + db.count("failed").await, 300).await;
    let own = "select count(*) from slotwise.jobs j, slotwise.logs(j.id) l where l.text = j.id || E'\\n'";
    assert_eq!(db.value(own).await, 300);
}

#[tokio::test]
async fn a_burst_within_the_limit_of_its_queue_arrives_whole() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "roomy", "log_limit": 12_000_000})).await;
    let (_, url) = worker_role(&db).await;
    let _running = RunningWorker::start_at(&db, &url, printer().slots(2)).await;
    let counts = [("default", 41_000), ("roomy", 119_000)];
    let ids = db.enqueue_many(counts.map(|(queue, count)| json!({"queue": queue, "payload": count}))).await;
    for (id, (queue, count)) in ids.into_iter().zip(counts) {
        finished(&db, id).await;
        assert!(log_of(&db, id).await == String::from_iter((0..count).map(line)), "{queue}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_keeps_its_start_and_its_end_and_most_of_it_is_never_sent() {
    const LINES: usize = 1_000_000;
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    let sent = proxy.record();
    let _running = RunningWorker::start_at(&db, &proxy.url, printer()).await;
    let id = db.enqueue(json!({"payload": LINES})).await;
    finished(&db, id).await;
    let log = log_of(&db, id).await;
    assert_has_start_and_end(&log, LINES);
    assert!(log.len() < (4 << 20) + 200, "{}", log.len());
    assert!(sent.lock().unwrap().len() < LINES * LINE_BYTES / 2);
}

#[tokio::test]
async fn a_job_that_ends_in_an_outage_keeps_the_end_of_its_log_and_says_what_was_dropped() {
    const LINES: usize = 300_000;
    let (db, handlers) = (Cluster::shared().await.db().await, ControlledHandlers::new());
    db.call("configure_queue", json!({"queue": "default", "log_limit": 64 << 20})).await;
    db.call("configure_pool", json!({"pool": "default", "evict_after": "1h"})).await;
    let proxy = Proxy::to(&db.url).await;
    let _running = RunningWorker::start_at(&db, &proxy.url, handlers.worker()).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;

    proxy.go_silent();
    log_lines(&context, 0..LINES);
    handlers.let_finish(1);
    tokio::task::yield_now().await;
    proxy.lead_to(&db.url);
    assert_eq!(finished(&db, id).await["state"], "completed");
    let log = log_of(&db, id).await;
    assert_has_start_and_end(&log, LINES);
    assert!(log.contains("dropped by the worker"));
}

#[tokio::test]
async fn a_call_whose_answer_is_lost_stores_nothing_twice() {
    let (db, handlers) = (Cluster::shared().await.db().await, ControlledHandlers::new());
    let proxy = Proxy::to(&db.url).await;
    let _running = RunningWorker::start_at(&db, &proxy.url, handlers.worker()).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    db.execute(
        "create function held() returns trigger language plpgsql set lock_timeout = 0 as \
            $$ begin perform pg_advisory_xact_lock(15); return new; end $$;
        create trigger held before insert on slotwise.log_chunk for each row execute function held()",
    )
    .await;
    let holder = db.begin().await;
    holder.execute("select pg_advisory_xact_lock(15)").await;
    context.log("once");
    let waiting = "select count(*) from pg_locks where locktype = 'advisory' and objid = 15 and not granted";
    eventually_eq(async || db.value(waiting).await, 1).await;
    proxy.silence_open_connections();
    holder.commit().await;

    context.log("next");
    eventually_eq(async || log_of(&db, id).await, "once\nnext\n").await;
}

#[tokio::test]
async fn a_log_that_cannot_be_stored_does_not_keep_its_job_from_ending() {
    let db = Db::new().await;
    let _running = RunningWorker::start(&db, printer()).await;
    db.execute(
        "create function full_disk() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
        create trigger full_disk before insert on slotwise.log_chunk execute function full_disk()",
    )
    .await;
    let id = db.enqueue(json!({"payload": 1})).await;
    assert_eq!(finished(&db, id).await["state"], "completed");
}

#[tokio::test]
async fn a_log_waits_out_an_error_that_is_not_about_its_text() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker()).await;
    db.execute(
        "create sequence calls;
        create function broken() returns trigger language plpgsql as $$ begin
            if nextval('public.calls') < 4 then raise insufficient_privilege; end if;
            return null;
        end $$;
        create trigger broken before insert on slotwise.log_chunk execute function broken()",
    )
    .await;
    let id = db.enqueue(json!({})).await;
    handlers.started(1).await.log("café");
    eventually_eq(async || log_of(&db, id).await, "café\n").await;
}

#[tokio::test]
async fn text_that_the_encoding_lacks_is_escaped() {
    let (db, handlers) = (Server::shared().empty_db_in("LATIN1").await, ControlledHandlers::new());
    db.run(&["migrate"]).await;
    let _running = RunningWorker::start(&db, handlers.worker()).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    context.log("a 🦀\tin it");
    eventually_eq(async || log_of(&db, id).await, "a \\u{1f980}\tin it\n").await;
    context.log("café");
    handlers.let_finish(1);
    finished(&db, id).await;
    assert_eq!(log_of(&db, id).await, "a \\u{1f980}\tin it\ncafé\n");
}

#[tokio::test]
async fn completing_in_a_transaction_sends_the_log_first_and_holds_up_no_other() {
    let (db, handlers) = (Db::new().await, ControlledHandlers::new());
    let _running = RunningWorker::start(&db, handlers.worker().slots(2)).await;
    let id = db.enqueue(json!({})).await;
    let context = handlers.started(1).await;
    let other_id = db.enqueue(json!({})).await;
    let other = handlers.started(2).await;

    let mut transaction = db.pool.begin().await.unwrap();
    context.save_checkpoint_in(&mut transaction, "beside the log", 1).await.unwrap();
    context.log("before");
    context.complete_in(&mut transaction, ()).await.unwrap();
    assert_eq!(log_of(&db, id).await, "before\n");
    context.log("after");
    other.log("meanwhile");
    eventually_eq(async || log_of(&db, other_id).await, "meanwhile\n").await;
    transaction.rollback().await.unwrap();
    eventually_eq(async || log_of(&db, id).await, "before\nafter\n").await;
}

#[tokio::test]
async fn the_last_words_of_a_handler_outlast_a_shutdown() {
    let db = Db::new().await;
    let worker = Worker::builder("w").grace_period(Duration::ZERO).handle(|_: Task, context| async move {
        context.log("started");
        context.cancelled().await;
        context.log("stopped");
        Err::<(), _>(anyhow::anyhow!("stopped"))
    });
    let mut running = RunningWorker::start(&db, worker).await;
    let id = db.enqueue(json!({})).await;
    eventually_eq(async || log_of(&db, id).await, "started\n").await;
    running.shutdown.cancel();
    running.ended().await.unwrap();
    assert_eq!(log_of(&db, id).await, "started\nstopped\n");
}

#[cfg(feature = "tracing-layer")]
#[tokio::test]
async fn the_layer_sends_the_events_of_each_handler_to_its_own_log() {
    use slotwise::JobLogLayer;
    use tracing_subscriber::{filter::LevelFilter, prelude::*};

    let _default = tracing::subscriber::set_default(
        tracing_subscriber::registry().with(JobLogLayer::new().with_filter(LevelFilter::INFO)),
    );
    let db = Db::new().await;
    let worker = Worker::builder("w").slots(2).handle(|Task(payload), context| async move {
        tracing::info!(%payload, unit = "s", "began");
        tracing::debug!("filtered out");
        tokio::spawn(async { tracing::error!("of no job") }).await?;
        Ok(tokio::spawn(JobLogLayer::scope(&context, async { tracing::warn!("spawned") })).await?)
    });
    let _running = RunningWorker::start(&db, worker).await;
    for (payload, id) in
        db.enqueue_many([0, 1].map(|payload| json!({"payload": payload}))).await.into_iter().enumerate()
    {
        finished(&db, id).await;
        assert_eq!(log_of(&db, id).await, format!("INFO began payload={payload} unit=\"s\"\nWARN spawned\n"));
    }
}
