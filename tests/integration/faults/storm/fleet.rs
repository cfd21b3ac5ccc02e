//! The processes of a storm.

use futures_util::future::join_all;
use tempfile::NamedTempFile;

use super::{handlers, journal::Journal};
use crate::{
    faults::rig::Cluster,
    support::{Db, Process, Signal, slotwise, start_replica, start_worker},
};

pub const REPLICAS: usize = 3;
pub const WORKERS: [&str; 5] = ["rust-1", "rust-2", "rust-3", "rust-polling", "command"];

pub struct Fleet<'a> {
    pub cluster: &'a Cluster,
    pub db: &'a Db,
    /// Marks the connections that faults may end.
    pub url: String,
    pub replicas: Vec<Process>,
    pub workers: Vec<Process>,
    pub journal: Journal,
    journal_file: NamedTempFile,
}

impl<'a> Fleet<'a> {
    pub async fn start(cluster: &'a Cluster, db: &'a Db) -> Self {
        let (url, journal_file) = (format!("{}?application_name=storm", db.url), NamedTempFile::new().unwrap());
        let journal = Journal::open(journal_file.path());
        let mut fleet = Self { cluster, db, url, replicas: Vec::new(), workers: Vec::new(), journal, journal_file };
        fleet.replicas = join_all((0..REPLICAS).map(|index| fleet.start_replica(index))).await;
        fleet.workers = join_all(WORKERS.map(|name| fleet.start_worker(name))).await;
        fleet
    }

    pub async fn restart_replica(&mut self, index: usize, signal: Signal) {
        end(self.replicas.remove(index), signal).await;
        self.replicas.insert(index, self.start_replica(index).await);
    }

    pub async fn restart_worker(&mut self, index: usize, signal: Signal) {
        end(self.workers.remove(index), signal).await;
        self.workers.insert(index, self.start_worker(WORKERS[index]).await);
    }

    /// Nothing restarts a process that gives up.
    pub fn assert_running(&mut self) {
        for process in self.replicas.iter_mut().chain(&mut self.workers) {
            assert!(process.is_running(), "a process ended by itself: {}", process.stderr());
        }
    }

    async fn start_replica(&self, index: usize) -> Process {
        let scheduler = slotwise(&["scheduler"]).args((index == 0).then_some("--poll-only"));
        start_replica(self.db, scheduler.env("DATABASE_URL", &self.url)).await
    }

    async fn start_worker(&self, name: &str) -> Process {
        let worker = if name == "command" { handlers::command_worker(name) } else { handlers::rust_worker(name) };
        start_worker(self.db, name, worker.env("DATABASE_URL", &self.url).env("JOURNAL", self.journal_file.path()))
            .await
    }
}

async fn end(process: Process, signal: Signal) {
    process.signal(Signal::SIGCONT);
    let ended = process.stop(signal).await;
    assert!(signal == Signal::SIGKILL || ended.status.success(), "{}: {}", ended.status, ended.stderr);
}
