//! Two replicas and a worker in the middle of a job, which an outage should leave unharmed.

use std::time::Duration;

use crate::support::{
    ControlledCommands, Db, Process, Sql, Value, eventually, eventually_eq, json, slotwise, start_replica,
    start_worker, worker_column,
};

const EVICT_AFTER: Duration = Duration::from_secs(4);

pub struct Service {
    commands: ControlledCommands,
    processes: Vec<Process>,
    life: Value,
    pub job: i64,
}

impl Service {
    /// The processes reach `db` through `url`, and all get `flags`.
    pub async fn start(db: &Db, url: &str, flags: &[&str]) -> Self {
        Self::start_apart(db, url, url, flags).await
    }

    pub async fn start_apart(db: &Db, replica_url: &str, worker_url: &str, flags: &[&str]) -> Self {
        let commands = ControlledCommands::waiting();
        let replica = || start_replica(db, slotwise(&["scheduler"]).args(flags).env("DATABASE_URL", replica_url));
        let processes =
            tokio::join!(replica(), replica(), start_worker(db, "w", commands.worker(worker_url, "w", flags)));
        let job = db.enqueue(json!({})).await;
        eventually_eq(async || commands.started().len(), 1).await;
        Self {
            commands,
            processes: <[Process; 3]>::from(processes).into(),
            life: worker_column(db, "w", "id").await,
            job,
        }
    }

    /// With an `evict_after` that [`Self::sit_out`] outlasts.
    pub async fn start_impatient(db: &Db, url: &str) -> Self {
        db.call("configure_pool", json!({"pool": "default", "evict_after": format!("{EVICT_AFTER:?}")})).await;
        Self::start(db, url, &[]).await
    }

    /// Lets the job's command finish. The worker may be unable to report it.
    pub async fn finish_job(&self) {
        self.commands.let_all_finish();
        eventually(async || !self.commands.finished().is_empty()).await;
    }

    /// Finishes the job during an outage, and makes that outage longer than `evict_after`.
    pub async fn sit_out(&self) {
        tokio::join!(self.finish_job(), tokio::time::sleep(EVICT_AFTER + Duration::from_millis(500)));
    }

    /// Asserts that the job ran once and its result was kept, and that the service still works.
    pub async fn assert_unharmed(mut self, db: &Sql) {
        self.assert_working(db).await;
        assert_eq!(db.outcomes(self.job).await, ["completed"]);
        assert_eq!(db.job(self.job).await["result"].as_str().map(str::trim), Some("w"));
        assert_eq!(self.commands.started().len(), 2, "a command ran twice");
    }

    /// Asserts that every process is back in touch, that a new job runs, and that the worker was never evicted.
    pub async fn assert_working(&mut self, db: &Sql) {
        let now = db.value("select now()").await;
        let now = now.as_str().unwrap();
        let next = db.enqueue(json!({})).await;
        eventually_eq(
            async || json!([db.state(self.job).await, db.state(next).await]),
            json!(["completed", "completed"]),
        )
        .await;

        let in_touch = format!(
            "select (select count(*) from slotwise.schedulers where last_seen > '{now}')
                  + (select count(*) from slotwise.workers where last_heartbeat > '{now}')"
        );
        eventually_eq(async || db.value(&in_touch).await, self.processes.len()).await;
        let live = db.column("select id from slotwise.workers where status <> 'offline'").await;
        assert_eq!(live, std::slice::from_ref(&self.life), "the worker was evicted");
        assert!(self.processes.iter_mut().all(Process::is_running));
    }

    /// All that the processes have logged.
    pub fn logs(&self) -> String {
        self.processes.iter().map(Process::stderr).collect()
    }
}
