//! Enqueueing from Rust.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use serde::{Deserialize, Serialize};
use slotwise::{Client, Error, Job, JobId, JobState, NewJob, Sticky, UniqueUntil};
use sqlx::{Connection, Executor, PgConnection, postgres::PgPoolOptions};

use crate::support::{Db, KIND, json};

#[derive(Serialize, Deserialize)]
struct Embed {
    document: u128,
}

impl Job for Embed {
    const KIND: &str = "embed";

    fn defaults(&self, job: NewJob) -> NewJob {
        job.queue("models").priority(1).requires("gpu")
    }
}

pub fn task() -> NewJob {
    NewJob::new(KIND, json!({}))
}

fn with_every_option(parent: JobId, unique_key: &str) -> NewJob {
    NewJob::new("train", [1, 2])
        .queue("models")
        .priority(-3)
        .run_at("2100-01-01T00:00:00Z".parse::<chrono::DateTime<chrono::Utc>>().unwrap())
        .requires("vram>=40")
        .prefers("zone=a", 100)
        .slots(2)
        .resource("memory", "4Ki")
        .resource("cpu", 0.5)
        .sticky_key("model-a")
        .sticky(Sticky::Soft)
        .sticky_wait(Duration::from_millis(1500))
        .max_attempts(3)
        .retry_delay(Duration::from_secs(4))
        .retry_max_delay(Duration::from_secs(50))
        .timeout(Duration::from_secs(600))
        .schedule_timeout(Duration::from_secs(7000))
        .unique_key(unique_key)
        .unique_until(UniqueUntil::Started)
        .concurrency_key("acme-training")
        .concurrency_limit(5)
        .tenant("acme")
        .metadata(json!({"trace": "abc"}))
        .depends_on([parent])
}

#[tokio::test]
async fn every_option_is_stored_and_read_back_singly_and_in_bulk() {
    let db = Db::new().await;
    let client = Client::new(db.pool.clone());
    let parent = client.enqueue(task()).await.unwrap();
    let single = client.enqueue(with_every_option(parent, "single")).await.unwrap();
    let bulk = client.enqueue_many([with_every_option(parent, "bulk")]).await.unwrap()[0].id;

    for (id, unique_key) in [(single, "single"), (bulk, "bulk")] {
        let stored = json!(client.job(id).await.unwrap());
        let expected = json!({
            "kind": "train", "payload": [1, 2], "queue": "models", "priority": -3, "run_at": "2100-01-01T00:00:00Z",
            "requires": "vram>=40", "prefers": {"zone=a": 100}, "slots": 2, "resources": {"memory": "4Ki", "cpu": 0.5},
            "sticky_key": "model-a", "sticky": "soft", "sticky_wait": 1.5, "max_attempts": 3, "retry_delay": 4.0,
            "retry_max_delay": 50.0, "timeout": 600.0, "schedule_timeout": 7000.0, "unique_key": unique_key,
            "unique_until": "started", "concurrency_key": "acme-training", "concurrency_limit": 5, "tenant": "acme",
            "metadata": {"trace": "abc"}, "depends_on": [parent],
        });
        for (column, value) in expected.as_object().unwrap() {
            assert_eq!(&stored[column], value, "{column} of the {unique_key} job");
        }
    }

    let gang = client.enqueue(task().gang(3).gang_spread(true).delay(Duration::from_secs(3600))).await.unwrap();
    let gang = client.job(gang).await.unwrap();
    assert_eq!((gang.gang, gang.gang_spread, gang.state), (Some(3), true, JobState::Scheduled));
    let pinned = client.enqueue(task().sticky_worker("gpu-1").sticky(Sticky::Hard)).await.unwrap();
    let pinned = client.job(pinned).await.unwrap();
    assert_eq!((pinned.sticky_worker.as_deref(), pinned.sticky), (Some("gpu-1"), Sticky::Hard));
}

#[tokio::test]
async fn a_jobs_own_options_apply_after_the_defaults_of_its_type() {
    let db = Db::new().await;
    let id = slotwise::enqueue(&db.pool, Embed { document: 7 }.priority(9).requires("vram>=40")).await.unwrap();
    let job = db.row(format!("select kind, queue, priority, requires from slotwise.jobs where id = {id}")).await;
    assert_eq!(job, json!({"kind": "embed", "queue": "models", "priority": 9, "requires": "gpu, vram>=40"}));
}

#[tokio::test]
async fn large_numbers_and_null_payloads_arrive_as_they_were() {
    let db = Db::new().await;
    let client = Client::new(db.pool.clone());
    for job in [Embed { document: u128::MAX }.into(), NewJob::new(KIND, ())] {
        client.enqueue(job.clone()).await.unwrap();
        client.enqueue_many([job]).await.unwrap();
    }
    let jobs = client.jobs(slotwise::JobFilter::all()).await.unwrap();
    let large = format!(r#"{{"document": {}}}"#, u128::MAX);
    assert_eq!(jobs.iter().map(|job| job.payload.get()).collect::<Vec<_>>(), ["null", "null", &large, &large]);
}

#[tokio::test]
async fn a_job_exists_only_if_the_callers_transaction_commits() {
    let db = Db::new().await;
    for (commit, stored) in [(false, 0), (true, 3)] {
        let mut transaction = db.pool.begin().await.unwrap();
        slotwise::enqueue(&mut transaction, task()).await.unwrap();
        slotwise::enqueue_many(&mut *transaction, [task(), task()]).await.unwrap();
        assert_eq!(db.count("queued").await, 0);
        if commit { transaction.commit().await } else { transaction.rollback().await }.unwrap();
        assert_eq!(db.count("queued").await, stored);
    }
}

#[tokio::test]
async fn a_transaction_begun_by_hand_is_left_to_its_owner() {
    let db = Db::new().await;
    let mut connection = PgConnection::connect(&db.url).await.unwrap();
    connection.execute("begin").await.unwrap();
    slotwise::enqueue(&mut connection, task()).await.unwrap();
    connection.execute("rollback").await.unwrap();
    assert_eq!(db.count("queued").await, 0);

    slotwise::enqueue(&mut connection, task()).await.unwrap();
    assert_eq!(db.count("queued").await, 1);
}

#[tokio::test]
async fn enqueueing_works_in_a_spawned_task_whatever_the_jobs_came_from() {
    let db = Db::new().await;
    let pool = db.pool.clone();
    let spawned = tokio::spawn(async move {
        let client = Client::new(pool.clone()).prepare_statements(true);
        let mut transaction = pool.begin().await?;
        slotwise::enqueue(&mut *transaction, Embed { document: 1 }).await?;
        client.enqueue_on(&mut transaction, task()).await?;
        slotwise::enqueue(&mut pool.acquire().await?, task()).await?;
        slotwise::enqueue_many(&mut transaction, [Rc::new(2)].into_iter().map(|n| Embed { document: *n })).await?;
        client.enqueue_many(["a", "b"].iter().map(|key| task().unique_key(*key))).await?;
        Ok::<_, Error>(transaction.commit().await?)
    });
    spawned.await.unwrap().unwrap();
    assert_eq!(db.count("queued").await, 6);
}

#[tokio::test]
async fn a_list_answers_in_order_and_says_which_jobs_were_created() {
    let db = Db::new().await;
    let holder = slotwise::enqueue(&db.pool, task().unique_key("z")).await.unwrap();
    let list = slotwise::enqueue_many(&db.pool, [task(), task().unique_key("z"), task()]).await.unwrap();
    assert_eq!(list.iter().map(|job| job.created).collect::<Vec<_>>(), [true, false, true]);
    assert!(list[1].id == holder && list[0].id < list[2].id);
    assert_eq!(slotwise::enqueue_many(&db.pool, Vec::<NewJob>::new()).await.unwrap(), []);
}

#[tokio::test]
async fn a_bad_option_is_named_and_nothing_is_stored() {
    let db = Db::new().await;
    let bad_jobs = [
        ("requires", task().requires("a>>1")),
        ("resources", task().resource("cpu", f64::NAN)),
        ("slots", task().slots(0)),
        ("max_attempts", task().max_attempts(0)),
        ("timeout", task().timeout(Duration::ZERO)),
        ("payload", NewJob::new(KIND, BTreeMap::from([((1, 2), 3)]))),
    ];
    for (option, job) in bad_jobs {
        let single = slotwise::enqueue(&db.pool, job.clone()).await.unwrap_err();
        assert!(matches!(&single, Error::InvalidArgument(text) if text.contains(option)), "{option}: {single:?}");
        let bulk = slotwise::enqueue_many(&db.pool, [task(), job]).await.unwrap_err().to_string();
        assert!(bulk.starts_with("jobs[1]: ") && bulk.contains(option), "{option}: {bulk}");
    }
    assert_eq!(db.count("queued").await, 0);
}

#[tokio::test]
async fn the_largest_counts_and_durations_mean_no_limit() {
    let db = Db::new().await;
    let client = Client::new(db.pool.clone());
    let id = client.enqueue(task().max_attempts(u32::MAX).timeout(Duration::MAX).delay(Duration::MAX)).await.unwrap();
    let job = client.job(id).await.unwrap();
    assert_eq!((job.max_attempts, job.state), (i32::MAX.unsigned_abs(), JobState::Scheduled));
    assert!(job.timeout.unwrap() > Duration::from_secs(900 * 365 * 86_400));
}

#[tokio::test]
async fn an_unmigrated_database_is_told_apart() {
    let db = Db::empty().await;
    assert!(matches!(slotwise::enqueue(&db.pool, task()).await, Err(Error::NotMigrated)));
    assert!(matches!(Client::new(db.pool.clone()).workers().await, Err(Error::NotMigrated)));
}

#[tokio::test]
async fn connections_that_turned_read_only_are_replaced() {
    let db = Db::new().await;
    let pool = PgPoolOptions::new().max_connections(3).connect(&db.url).await.unwrap();
    let mut demoted = Vec::new();
    for _ in 0..3 {
        let mut connection = pool.acquire().await.unwrap();
        connection.execute("set default_transaction_read_only = on").await.unwrap();
        demoted.push(connection);
    }
    drop(demoted);

    slotwise::enqueue(&pool, task()).await.unwrap();
    assert_eq!(db.count("queued").await, 1);
}

#[tokio::test]
async fn statements_are_named_only_when_asked_for() {
    let db = Db::new().await;
    let pool = PgPoolOptions::new().max_connections(1).connect(&db.url).await.unwrap();
    for prepare in [false, true] {
        Client::new(pool.clone()).prepare_statements(prepare).enqueue(task()).await.unwrap();
        let named = pool.fetch_all("select from pg_prepared_statements").await.unwrap();
        assert_eq!(named.len(), usize::from(prepare));
    }
}

#[tokio::test]
async fn only_slotwises_own_permission_errors_name_grant_access() {
    let db = Db::new().await;
    db.execute("create table orders (id int)").await;
    let pool = slotwise::connect(&db.url_with_access("viewer", "viewer").await).await.unwrap();

    let theirs = Error::from(sqlx::query("table orders").execute(&pool).await.unwrap_err());
    assert!(matches!(theirs, Error::Database(_)) && !theirs.to_string().contains("grant_access"), "{theirs}");
    let ours = slotwise::enqueue(&pool, NewJob::new(KIND, ())).await.unwrap_err();
    assert!(ours.to_string().contains("grant_access"), "{ours}");
}
