//! Nothing but the URL of PgBouncer in transaction mode.

use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use slotwise::{Client, JobFilter, NewJob, QueueSettings};

use super::rig::{Cluster, PgBouncer, Proxy, Service};
use crate::support::{ControlledCommands, KIND, eventually, json, slotwise, soon};

#[tokio::test]
async fn everything_works_through_pgbouncer() {
    let db = Cluster::shared().await.empty_db().await;
    let pgbouncer = PgBouncer::before(&db).await;
    let run = async |line: &str| {
        slotwise(&[]).args(line.split(' ')).env("DATABASE_URL", &pgbouncer.url).succeeds().await;
    };
    tokio::join!(run("migrate"), run("migrate"));
    let mut service = Service::start(&db, &pgbouncer.url, &["--poll-only"]).await;
    service.finish_job().await;

    let pool = slotwise::connect(&pgbouncer.url).await.unwrap();
    let client = Client::new(pool.clone());
    let job = || NewJob::new(KIND, json!({}));
    client.configure_queue("default", QueueSettings::default().weight(2)).await.unwrap();
    let mut transaction = pool.begin().await.unwrap();
    slotwise::enqueue(&mut *transaction, job()).await.unwrap();
    transaction.commit().await.unwrap();
    let round_trip = async || client.wait::<String>(client.enqueue(job()).await.unwrap()).await.unwrap();
    let results = soon(join_all((0..8).map(|_| round_trip()))).await;
    assert!(results.iter().all(|result| result.trim() == "w"), "{results:?}");
    assert_eq!(client.jobs(JobFilter::default()).await.unwrap().len(), 10);

    run("enqueue task --wait").await;
    let reads =
        "status,jobs,job 1,explain 1,demand,workers,pools,queues,throughput,daemons,schedules,schedulers,health";
    join_all(reads.split(',').map(run)).await;
    let changes = "drain w,resume w,pause-queue q,resume-queue q,configure-pool default --max-workers 9,set-labels w a=b,\
                   put-daemon d other,stop-daemon d,enqueue other --queue q,cancel --queue q,retry --queue q";
    for line in changes.split(',') {
        run(line).await;
    }

    service.assert_working(&db).await;
    assert!(!service.logs().contains("prepared statement"), "{}", service.logs());
    run("scheduler --once --poll-only").await;
}

#[tokio::test]
async fn a_scheduler_or_worker_without_poll_only_ends_and_names_the_flag() {
    let db = Cluster::shared().await.db().await;
    let commands = ControlledCommands::finishing_at_once();
    let scheduler = |url: &str| slotwise(&["scheduler"]).env("DATABASE_URL", url);
    let worker = |url: &str| commands.worker(url, "w", &[]);
    for program in [&scheduler as &dyn Fn(&str) -> _, &worker] {
        let pgbouncer = PgBouncer::before(&db).await;
        let mut process = program(&pgbouncer.url).spawn();
        eventually(async || !process.is_running()).await;
        let ended = process.finish().await;
        let last_line = ended.stderr.lines().last().unwrap();
        assert!(!ended.status.success() && last_line.contains("--poll-only"), "{}", ended.stderr);
    }
}

#[tokio::test]
async fn a_pooler_that_has_no_server_is_an_outage() {
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    let client = Client::new(slotwise::connect(&proxy.url).await.unwrap());
    let service = Service::start(&db, &format!("{}?application_name=pooled", proxy.url), &["--poll-only"]).await;

    let refusals = proxy.refuse_as_a_pooler();
    db.execute("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'pooled' and datname = current_database()").await;
    let error = client.queues().await.unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("no server is available"), "{error}");
    service.finish_job().await;
    eventually(async || refusals.load(Ordering::Relaxed) > 30).await;
    proxy.lead_to(&db.url);
    service.assert_unharmed(&db).await;

    let own = db.try_execute("do $$ begin raise internal_error; end $$").await.unwrap_err();
    assert!(!slotwise::Error::from(own).is_transient(), "Postgres's own XX000 is no outage");
}

#[tokio::test]
async fn poll_only_sends_nothing_that_outlasts_a_transaction_or_pins_a_connection() {
    let db = Cluster::shared().await.db().await;
    let proxy = Proxy::to(&db.url).await;
    let requests = proxy.record();
    let service = Service::start(&db, &proxy.url, &["--poll-only"]).await;
    service.finish_job().await;
    slotwise(&["enqueue", "other"]).env("DATABASE_URL", &proxy.url).succeeds().await;
    service.assert_unharmed(&db).await;

    let requests = requests.lock().unwrap().to_lowercase();
    assert!(requests.contains("complete_many") && requests.contains("heartbeat"));
    let words = Vec::from_iter(requests.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_'));
    for pinning in
        ["set", "set_config", "listen", "discard", "declare", "nextval", "pg_advisory_lock", "pg_try_advisory_lock"]
    {
        assert!(!words.contains(&pinning), "{pinning}");
    }
    assert!(!requests.contains("sqlx_s_"), "a statement was named");
}
