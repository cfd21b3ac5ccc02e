//! The processes of a storm.

use std::{mem, ops::Range};

use futures_util::future::join_all;
use tempfile::NamedTempFile;

use super::{
    journal::Journal,
    workers::{self, Runtime, WORKERS},
};
use crate::{
    faults::rig::{Cluster, Proxy},
    support::{Db, Process, Program, Signal, eventually, slotwise, start_replica, worker_column},
    upgrade::previous,
};

pub const REPLICAS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Release {
    Previous,
    Current,
}

pub struct Fleet<'a> {
    pub cluster: &'a Cluster,
    pub db: &'a Db,
    /// Marks the connections that faults may end.
    pub url: String,
    pub proxy: Proxy,
    pub journal: Journal,
    journal_file: NamedTempFile,
    release_of_replicas: Release,
    replicas: Vec<Process>,
    /// During the migration, those that it will end.
    previous_replicas: Vec<Process>,
    workers: Vec<Worker>,
    /// The workers that were taken over, and have yet to exit.
    predecessors: Vec<Worker>,
}

struct Worker {
    process: Process,
    runtime: Runtime,
}

impl<'a> Fleet<'a> {
    pub async fn start(cluster: &'a Cluster, db: &'a Db, release: Release) -> Self {
        workers::prepare();
        let journal_file = NamedTempFile::new().unwrap();
        let mut fleet = Self {
            cluster,
            db,
            url: format!("{}?application_name=storm", db.url),
            proxy: Proxy::to(&db.url).await,
            journal: Journal::open(journal_file.path()),
            journal_file,
            release_of_replicas: release,
            replicas: Vec::new(),
            previous_replicas: Vec::new(),
            workers: Vec::new(),
            predecessors: Vec::new(),
        };
        fleet.replicas = join_all((0..REPLICAS).map(|index| start_replica(db, fleet.replica_program(index)))).await;
        let runtime = |index: usize| match release {
            Release::Previous => Runtime::PreviousRelease,
            Release::Current => WORKERS[index].runtime,
        };
        fleet.workers =
            join_all((0..WORKERS.len()).map(|index| fleet.start_worker(index, runtime(index), false))).await;
        fleet
    }

    /// Nothing restarts a process that gives up.
    pub async fn assert_running(&mut self) {
        for process in self.replicas.iter_mut().chain(self.workers.iter_mut().map(|worker| &mut worker.process)) {
            assert!(process.is_running(), "a process ended by itself: {}", process.stderr());
        }
        for predecessor in Vec::from_iter(self.predecessors.extract_if(.., |worker| !worker.process.is_running())) {
            predecessor.assert_exits_as_taken_over().await;
        }
    }
}

/// Replicas.
impl Fleet<'_> {
    pub fn replica(&self, index: usize) -> &Process {
        &self.replicas[index]
    }

    pub fn signal_replicas(&self, signal: Signal) {
        self.replicas.iter().for_each(|replica| replica.signal(signal));
    }

    pub async fn restart_replica(&mut self, index: usize, signal: Signal) {
        end(self.replicas.remove(index), signal).await;
        self.replicas.insert(index, start_replica(self.db, self.replica_program(index)).await);
    }

    /// Beside those of the previous release, to wait for the migration.
    pub async fn start_next_replicas(&mut self) {
        self.release_of_replicas = Release::Current;
        let next = (0..REPLICAS).map(|index| self.replica_program(index).spawn()).collect();
        self.previous_replicas = mem::replace(&mut self.replicas, next);
        join_all(self.replicas.iter().map(|replica| replica.logs("migrate"))).await;
    }

    /// One that was frozen through the migration wakes only now.
    pub async fn assert_previous_replicas_exit(&mut self) {
        for replica in self.previous_replicas.drain(..) {
            let ended = replica.stop(Signal::SIGCONT).await;
            assert!(!ended.status.success() && ended.stderr.contains("older than the schema"), "{ended:?}");
        }
    }

    pub fn scheduler(&self, url: &str) -> Program {
        match self.release_of_replicas {
            Release::Previous => previous(url, &["scheduler"]),
            Release::Current => slotwise(&["scheduler"]).env("DATABASE_URL", url),
        }
    }

    fn replica_program(&self, index: usize) -> Program {
        self.scheduler(&self.url).args((index == 0).then_some("--poll-only"))
    }
}

/// Workers, by their place in [`WORKERS`].
impl Fleet<'_> {
    pub fn worker(&self, index: usize) -> &Process {
        &self.workers[index].process
    }

    pub fn runtime_of(&self, index: usize) -> Runtime {
        self.workers[index].runtime
    }

    pub async fn restart_worker(&mut self, index: usize, signal: Signal) {
        let Worker { process, runtime } = self.workers.remove(index);
        end(process, signal).await;
        self.workers.insert(index, self.start_worker(index, runtime, false).await);
    }

    pub async fn take_over_worker(&mut self, index: usize) {
        let successor = self.start_successor(index).await;
        self.predecessors.push(mem::replace(&mut self.workers[index], successor));
    }

    /// Workers of this release take over from those of the previous one.
    pub async fn upgrade_workers(&mut self, indexes: Range<usize>) {
        let successors = join_all(indexes.clone().map(|index| self.start_successor(index))).await;
        self.predecessors.extend(self.workers.splice(indexes, successors));
    }

    pub async fn assert_predecessors_exit(&mut self) {
        join_all(self.predecessors.drain(..).map(Worker::assert_exits_as_taken_over)).await;
    }

    async fn start_successor(&self, index: usize) -> Worker {
        // An evicted worker of the previous release would replace its successor as it registers again.
        eventually(async || worker_column(self.db, WORKERS[index].name, "status").await != "offline").await;
        self.start_worker(index, WORKERS[index].runtime, true).await
    }

    async fn start_worker(&self, index: usize, runtime: Runtime, take_over: bool) -> Worker {
        let program = runtime.program(&WORKERS[index], &self.url, take_over);
        let process = program.env("JOURNAL", self.journal_file.path()).spawn();
        process.logs("registered").await;
        Worker { process, runtime }
    }
}

impl Worker {
    async fn assert_exits_as_taken_over(self) {
        let ended = self.process.finish().await;
        let due = i32::from(self.runtime == Runtime::PreviousRelease);
        assert_eq!(ended.status.code(), Some(due), "{:?}: {}", self.runtime, ended.stderr);
    }
}

async fn end(process: Process, signal: Signal) {
    process.signal(Signal::SIGCONT);
    let ended = process.stop(signal).await;
    assert!(signal == Signal::SIGKILL || ended.status.success(), "{}: {}", ended.status, ended.stderr);
}
