//! What a worker registers, and what it refuses to start with.

use sqlx::PgPool;

use super::*;

async fn refusal(pool: &PgPool, worker: WorkerBuilder) -> String {
    soon(worker.run(pool.clone(), CancellationToken::new())).await.unwrap_err().to_string()
}

#[tokio::test]
async fn a_worker_registers_what_it_was_told() {
    let db = Db::new().await;
    let worker = echo().slots(3).prefetch(4).label("vram", 80).resource("cpu", "500m").devices("gpu", ["0", "1"]);
    let worker = worker.queues(["a"]).pool("p").address("host:1").metadata(json!({"v": 2})).usage(|| [("cpu", 0.25)]);
    let _running = RunningWorker::start(&db, worker).await;

    let columns = "slots, labels, resources, devices, kinds, queues, pool, address, metadata, usage";
    let wanted = json!({
        "slots": 7, "labels": {"vram": 80}, "resources": {"cpu": 0.5, "gpu": 2}, "devices": {"gpu": ["0", "1"]},
        "kinds": [KIND], "queues": ["a"], "pool": "p", "address": "host:1", "metadata": {"v": 2}, "usage": {"cpu": 0.25},
    });
    eventually_eq(async || db.row(format!("select {columns} from slotwise.workers")).await, wanted).await;
}

#[tokio::test]
async fn a_bad_setting_is_named_and_nothing_is_registered() {
    let db = Db::new().await;
    for (worker, naming) in [
        (echo().resource("memory", "4GB!"), "4GB!"),
        (echo().label("", 1), "labels"),
        (echo().name(""), "name"),
        (echo().slots(0).prefetch(5), "slots"),
        (echo().prefetch(u32::MAX), "prefetch"),
        (echo().handle(|_: Task, _| async { Ok(()) }), "twice"),
        (Worker::builder("w"), "no handler"),
    ] {
        let refusal = refusal(&db.pool, worker).await;
        assert!(refusal.contains(naming), "wanted {naming:?} in {refusal}");
    }
    assert_eq!(db.value("select count(*) from slotwise.workers").await, 0);
}

#[tokio::test]
async fn an_unmigrated_or_unreachable_database_is_an_error() {
    assert!(refusal(&Db::empty().await.pool, echo()).await.contains("slotwise migrate"));

    let nowhere = tempfile::tempdir().unwrap();
    let pool = PgPool::connect_lazy(&format!("postgres://localhost/db?host={}", nowhere.path().display())).unwrap();
    assert!(refusal(&pool, echo()).await.contains("cannot reach the database"));
}

#[tokio::test]
async fn worker_access_is_enough_with_and_without_listening() {
    for poll_only in [false, true] {
        let db = Db::new().await;
        let (role, url) = worker_role(&db).await;
        let mut running = RunningWorker::start_at(&db, &url, echo().poll_only(poll_only).slots(50)).await;
        db.enqueue_many(vec![json!({}); 200]).await;
        eventually_eq(async || db.count("completed").await, 200).await;

        let connections = format!("select count(*) from pg_stat_activity where usename = '{role}'");
        eventually_eq(async || db.value(&connections).await, if poll_only { 2 } else { 3 }).await;
        running.shutdown.cancel();
        running.ended().await.unwrap();
        assert_eq!(worker_row(&db).await["status"], "offline");
    }
}

#[tokio::test]
async fn usage_that_is_refused_stops_no_heartbeat() {
    let db = Db::new().await;
    evict_quickly(&db).await;
    let _running = RunningWorker::start(&db, echo().usage(|| [("cpu", f64::NAN)])).await;
    heartbeats(&db, 2).await;
    assert_eq!(worker_row(&db).await["usage"], Value::Null);
}
