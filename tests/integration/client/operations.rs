//! The views and operator functions, from Rust.

use std::time::Duration;

use slotwise::{
    Access, Client, Error, JobFilter, JobId, JobState, NewDaemon, NewSchedule, PoolSettings, QueueSettings, Restart,
    Strategy,
    views::{Amounts, Outcome, ProblemKind, Reason, WorkerStatus},
};

use crate::{
    client::enqueue::task,
    support::{Db, eventually, json},
};

async fn start() -> (Db, Client) {
    let db = Db::new().await;
    let client = Client::new(db.pool.clone());
    (db, client)
}

async fn listed(client: &Client, filter: JobFilter) -> Vec<JobId> {
    client.jobs(filter).await.unwrap().iter().map(|job| job.id).collect()
}

#[tokio::test]
async fn the_views_follow_a_job_through_a_worker() {
    let (db, client) = start().await;
    let declared = json!({"slots": 2, "labels": {"vram": 80}, "resources": {"cpu": 4}, "devices": {"gpu": ["0"]}});
    let worker = db.worker("gpu-1", declared).await;
    let id = client.enqueue(task().resource("cpu", "1500m").resource("gpu", 1).sticky_key("model")).await.unwrap();
    db.round().await;

    let seen = client.workers().await.unwrap().remove(0);
    assert_eq!((seen.status, seen.free_slots, seen.labels["vram"].to_string()), (WorkerStatus::Active, 1, "80".into()));
    assert_eq!(seen.free_resources, Amounts::from([("cpu".into(), 2.5), ("gpu".into(), 0.0)]));
    let pool = client.pools().await.unwrap().remove(0);
    assert_eq!((pool.active, pool.free_slots, pool.evict_after), (1, 1, Duration::from_secs(30)));
    assert_eq!(client.queues().await.unwrap()[0].running, 1);
    assert_eq!(client.sticky_bindings().await.unwrap()[0].worker, "gpu-1");
    assert_eq!(client.explain(id).await.unwrap().reason, Reason::Running);
    assert!(client.cancel(id).await.unwrap());
    let open = client.attempts(id).await.unwrap().remove(0);
    assert_eq!((open.outcome, open.stop), (None, Some(Outcome::Cancelled)));

    worker.complete_all().await;
    let attempt = client.attempts(id).await.unwrap().remove(0);
    assert_eq!((attempt.outcome, &attempt.devices["gpu"]), (Some(Outcome::Completed), &vec!["0".to_owned()]));
    let _scheduler = db.spawn(&["scheduler"]);
    eventually(async || client.throughput().await.unwrap().iter().any(|minute| minute.completed == 1)).await;
    assert!(client.unbind("model", "default").await.unwrap());
    assert!(client.sticky_bindings().await.unwrap().is_empty());
}

#[tokio::test]
async fn labels_that_were_read_can_be_set_again_with_their_types_and_digits() {
    let (db, client) = start().await;
    db.execute(r#"select slotwise.register_worker('a', '{task}', labels => '{"driver": 1.10, "spot": true}')"#).await;
    let mut worker = client.workers().await.unwrap().remove(0);
    assert_eq!((worker.labels["driver"].to_string(), &worker.labels["spot"]), ("1.10".to_owned(), &true.into()));

    worker.labels.insert("zone".into(), "a".into());
    client.set_labels(worker.id, worker.labels).await.unwrap();
    let stored = db.value("select labels::text from slotwise.workers").await;
    assert_eq!(stored, r#"{"spot": true, "zone": "a", "driver": 1.10}"#);
}

#[tokio::test]
async fn a_waiting_job_shows_in_demand_with_its_reason() {
    let (db, client) = start().await;
    let _worker = db.worker("small", json!({"labels": {"vram": 24}})).await;
    let id = client.enqueue(task().requires("vram>=40")).await.unwrap();
    assert_eq!(client.health().await.unwrap()[0].problem, ProblemKind::NoScheduler);

    let _scheduler = db.spawn(&["scheduler"]);
    eventually(async || client.explain(id).await.unwrap().reason == Reason::Labels).await;
    let demand = client.demand().await.unwrap().remove(0);
    assert_eq!((demand.waiting, demand.reason, demand.example_job), (1, Reason::Labels, id));
    assert_eq!(client.schedulers().await.unwrap()[0].version, env!("CARGO_PKG_VERSION"));
}

#[tokio::test]
async fn jobs_are_listed_newest_first_by_filter_and_page() {
    let (_db, client) = start().await;
    let jobs = [task().queue("mail"), task().tenant("acme"), task().queue("mail"), task().queue("mail")];
    let ids: Vec<JobId> = client.enqueue_many(jobs).await.unwrap().iter().map(|job| job.id).collect();
    client.cancel(ids[2]).await.unwrap();

    assert_eq!(listed(&client, JobFilter::all().queue("mail").limit(2)).await, [ids[3], ids[2]]);
    assert_eq!(listed(&client, JobFilter::all().queue("mail").before(ids[2])).await, [ids[0]]);
    assert_eq!(listed(&client, JobFilter::all().tenant("acme")).await, [ids[1]]);
    assert_eq!(listed(&client, JobFilter::all().state(JobState::Cancelled)).await, [ids[2]]);
    assert_eq!(listed(&client, JobFilter::all().kind("other")).await, []);
    assert_eq!(listed(&client, JobFilter::all().worker("other")).await, []);
    assert_eq!(client.jobs(JobFilter::all().without_payloads()).await.unwrap()[0].payload.get(), "null");
    assert!(matches!(client.job(404.into()).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn bulk_changes_keep_to_their_filter() {
    let (db, client) = start().await;
    client.enqueue_many([task().queue("mail"), task().queue("mail"), task()]).await.unwrap();
    assert_eq!(client.cancel_jobs(JobFilter::all().worker("nobody")).await.unwrap(), 0);
    assert_eq!(client.cancel_jobs(JobFilter::all().queue("mail")).await.unwrap(), 2);
    assert_eq!(db.count("queued").await, 1);
    assert_eq!(client.retry_jobs(JobFilter::all().state(JobState::Cancelled)).await.unwrap(), 2);
    assert_eq!(db.count("queued").await, 3);
}

#[tokio::test]
async fn settings_that_are_left_out_stay_until_reset() {
    let (_db, client) = start().await;
    let minute = Duration::from_secs(60);
    let settings = QueueSettings::new().strategy(Strategy::Pack).rate_limit(5).rate_period(minute).concurrency_limit(2);
    client.configure_queue("mail", settings).await.unwrap();
    client.configure_queue("mail", QueueSettings::new().weight(3).reset("concurrency_limit")).await.unwrap();
    let queue = client.queues().await.unwrap().into_iter().find(|queue| queue.name == "mail").unwrap();
    assert_eq!((queue.strategy, queue.weight, queue.concurrency_limit), (Strategy::Pack, 3, None));
    assert_eq!((queue.rate_limit, queue.rate_period), (Some(5), minute));

    client.configure_pool("gpu", PoolSettings::new().evict_after(minute).busy_above(0.5)).await.unwrap();
    let pool = client.pools().await.unwrap().into_iter().find(|pool| pool.name == "gpu").unwrap();
    assert_eq!((pool.evict_after, pool.busy_above), (minute, 0.5));
    for bad in [PoolSettings::new().reset("colour"), PoolSettings::new().busy_above(f64::NAN)] {
        assert!(matches!(client.configure_pool("gpu", bad).await, Err(Error::InvalidArgument(_))));
    }
}

#[tokio::test]
async fn a_daemon_takes_only_the_options_that_it_can_honour() {
    let (db, client) = start().await;
    let _worker = db.worker("gpu-1", json!({"labels": {"gpu": true}})).await;
    let refused = client.put_daemon(NewDaemon::new("warmer", task().priority(1))).await.unwrap_err();
    assert!(refused.to_string().contains("priority"), "{refused}");

    client.put_daemon(NewDaemon::new("warmer", task().requires("gpu")).restart(Restart::Never)).await.unwrap();
    db.round().await;
    let daemon = client.daemons().await.unwrap().remove(0);
    assert_eq!((daemon.restart, daemon.wanted, daemon.running), (Restart::Never, 1, 1));
    client.stop_daemon("warmer").await.unwrap();
    assert!(matches!(client.stop_daemon("other").await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_schedule_with_a_bad_expression_or_zone_is_refused() {
    let (db, client) = start().await;
    for (cron, zone) in [("61 * * * *", "UTC"), ("* * *", "UTC"), ("0 0 * * *", "Mars/Olympus")] {
        let refused = client.put_schedule(NewSchedule::new("report", cron, task()).timezone(zone)).await;
        assert!(matches!(refused, Err(Error::InvalidArgument(_))), "{cron} in {zone}: {refused:?}");
    }
    assert!(client.schedules().await.unwrap().is_empty());

    client.put_schedule(NewSchedule::new("report", "30 2 * * *", task()).timezone("Asia/Tokyo")).await.unwrap();
    db.round().await;
    let next = client.schedules().await.unwrap()[0].next_run_at.unwrap();
    assert_eq!(next.format("%H:%M").to_string(), "17:30");
    assert!(client.drop_schedule("report").await.unwrap());
    assert!(!client.drop_schedule("report").await.unwrap());
}

#[tokio::test]
async fn a_producer_can_enqueue_and_a_viewer_can_read_every_view() {
    let (db, client) = start().await;
    let as_role = async |access: Access| {
        let (role, url) = db.role(access.as_str()).await;
        client.grant_access(&role, access).await.unwrap();
        Client::new(slotwise::connect(&url).await.unwrap())
    };
    let (producer, viewer) = (as_role(Access::Producer).await, as_role(Access::Viewer).await);
    let id = producer.enqueue(task()).await.unwrap();
    assert!(matches!(producer.job(id).await, Err(Error::PermissionDenied(_))));
    assert!(matches!(viewer.cancel(id).await, Err(Error::PermissionDenied(_))));

    assert_eq!(listed(&viewer, JobFilter::all()).await, [id]);
    tokio::try_join!(viewer.job(id), viewer.attempts(id), viewer.explain(id), viewer.demand(), viewer.health())
        .unwrap();
    tokio::try_join!(viewer.workers(), viewer.pools(), viewer.queues(), viewer.throughput()).unwrap();
    viewer.usage(chrono::DateTime::UNIX_EPOCH).await.unwrap();
    tokio::try_join!(viewer.schedulers(), viewer.sticky_bindings(), viewer.daemons(), viewer.schedules()).unwrap();
}

#[tokio::test]
async fn revoking_takes_every_level_from_a_role_but_not_from_the_owner() {
    let (db, client) = start().await;
    let (role, url) = db.role("app").await;
    let app = Client::new(slotwise::connect(&url).await.unwrap());
    for access in [Access::Producer, Access::Viewer] {
        client.grant_access(&role, access).await.unwrap();
    }
    let id = app.enqueue(task()).await.unwrap();
    app.job(id).await.unwrap();

    client.revoke_access(&role).await.unwrap();
    assert!(matches!(app.enqueue(task()).await, Err(Error::PermissionDenied(_))));
    assert!(matches!(app.job(id).await, Err(Error::PermissionDenied(_))));
    let owner = db.value("select current_user").await;
    for role in [owner.as_str().unwrap(), "no such role"] {
        assert!(matches!(client.revoke_access(role).await, Err(Error::InvalidArgument(_))), "{role}");
    }
}

#[test]
fn a_state_from_a_later_release_is_read_but_cannot_be_typed() {
    let state: JobState = serde_json::from_value(json!("hibernating")).unwrap();
    assert_eq!((state.as_str(), json!(state), state.is_final()), ("hibernating", json!("hibernating"), false));
    assert!("hibernating".parse::<JobState>().is_err());
}
