//! The processes of a storm.

use futures_util::future::join_all;
use tempfile::NamedTempFile;

use super::{handlers, journal::Journal};
use crate::{
    faults::rig::Cluster,
    support::{Db, Process, Signal, eventually, slotwise, start_replica, start_worker, worker_column},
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
    /// The workers that were taken over.
    predecessors: Vec<Process>,
    pub journal: Journal,
    journal_file: NamedTempFile,
}

impl<'a> Fleet<'a> {
    pub async fn start(cluster: &'a Cluster, db: &'a Db) -> Self {
        let (url, journal_file) = (format!("{}?application_name=storm", db.url), NamedTempFile::new().unwrap());
        let journal = Journal::open(journal_file.path());
        let (replicas, workers, predecessors) = Default::default();
        let mut fleet = Self { cluster, db, url, replicas, workers, predecessors, journal, journal_file };
        fleet.replicas = join_all((0..REPLICAS).map(|index| fleet.start_replica(index))).await;
        fleet.workers = join_all(WORKERS.map(|name| fleet.start_worker(name, false))).await;
        fleet
    }

    pub async fn restart_replica(&mut self, index: usize, signal: Signal) {
        end(self.replicas.remove(index), signal).await;
        self.replicas.insert(index, self.start_replica(index).await);
    }

    pub async fn restart_worker(&mut self, index: usize, signal: Signal) {
        end(self.workers.remove(index), signal).await;
        self.workers.insert(index, self.start_worker(WORKERS[index], false).await);
    }

    pub async fn take_over_worker(&mut self, index: usize) {
        // An evicted worker has no life to take over, and would replace its successor as it registers again.
        let name = WORKERS[index];
        let heard_at = async || worker_column(self.db, name, "last_heartbeat").await;
        let earlier = heard_at().await;
        eventually(async || heard_at().await != earlier).await;

        let successor = self.start_worker(name, true).await;
        self.predecessors.push(std::mem::replace(&mut self.workers[index], successor));
    }

    pub async fn assert_predecessors_exit(&mut self) {
        for predecessor in self.predecessors.drain(..) {
            let ended = predecessor.finish().await;
            assert!(ended.status.success(), "{}: {}", ended.status, ended.stderr);
        }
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

    async fn start_worker(&self, name: &str, take_over: bool) -> Process {
        let program = if name == "command" { handlers::command_worker } else { handlers::rust_worker };
        let worker = program(name, take_over);
        start_worker(self.db, name, worker.env("DATABASE_URL", &self.url).env("JOURNAL", self.journal_file.path()))
            .await
    }
}

async fn end(process: Process, signal: Signal) {
    process.signal(Signal::SIGCONT);
    let ended = process.stop(signal).await;
    assert!(signal == Signal::SIGKILL || ended.status.success(), "{}: {}", ended.status, ended.stderr);
}
