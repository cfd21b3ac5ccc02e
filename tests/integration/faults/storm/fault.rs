//! The faults of a storm.

use std::time::Duration;

use fastrand::Rng;

use super::{
    fleet::{Fleet, REPLICAS, WORKERS},
    workload,
};
use crate::support::{Signal, eventually_eq, worker_column};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Right after a preemption.
    KillReplica,
    TerminateReplica,
    /// It stays frozen through the faults that follow, until another replica is frozen.
    FreezeReplica,
    KillWorker,
    TerminateWorker,
    FreezeWorkerPastEviction,
    /// Of a worker that has a long job, and then of any. The old lives go on through the faults that follow.
    TakeOverWorker,
    TerminateBackends,
    CrashPostgres,
    KillPostgresProcess,
    FreezePostgres,
}

impl Fault {
    pub const ALL: [Self; 11] = [
        Self::KillReplica,
        Self::TerminateReplica,
        Self::FreezeReplica,
        Self::KillWorker,
        Self::TerminateWorker,
        Self::FreezeWorkerPastEviction,
        Self::TakeOverWorker,
        Self::TerminateBackends,
        Self::CrashPostgres,
        Self::KillPostgresProcess,
        Self::FreezePostgres,
    ];

    /// As from a deck that is shuffled whenever it runs out, so that even a short storm has every kind.
    pub fn draw(rng: &mut Rng, count: usize) -> Vec<Self> {
        let shuffled = || {
            let mut deck = Self::ALL;
            rng.shuffle(&mut deck);
            deck
        };
        std::iter::repeat_with(shuffled).flatten().take(count).collect()
    }

    pub async fn strike(self, fleet: &mut Fleet<'_>, rng: &mut Rng) {
        let (replica, worker) = (rng.usize(..REPLICAS), rng.usize(..WORKERS.len()));
        let (cluster, db) = (fleet.cluster, fleet.db);
        match self {
            Self::KillReplica => {
                workload::provoke_reclaim(db).await;
                fleet.restart_replica(replica, Signal::SIGKILL).await;
            }
            Self::TerminateReplica => fleet.restart_replica(replica, Signal::SIGTERM).await,
            Self::FreezeReplica => {
                fleet.replicas.iter().for_each(|replica| replica.signal(Signal::SIGCONT));
                fleet.replicas[replica].signal(Signal::SIGSTOP);
            }
            Self::KillWorker => fleet.restart_worker(worker, Signal::SIGKILL).await,
            Self::TerminateWorker => fleet.restart_worker(worker, Signal::SIGTERM).await,
            Self::FreezeWorkerPastEviction => {
                fleet.workers[worker].signal(Signal::SIGSTOP);
                eventually_eq(async || worker_column(db, WORKERS[worker], "status").await, "offline").await;
                // Half the time it wakes before its jobs have moved.
                tokio::time::sleep(Duration::from_millis(rng.u64(..2) * 300)).await;
                fleet.workers[worker].signal(Signal::SIGCONT);
            }
            Self::TakeOverWorker => {
                let name = workload::start_long_job(db).await;
                fleet.take_over_worker(WORKERS.iter().position(|worker| name == *worker).unwrap()).await;
                fleet.take_over_worker(worker).await;
            }
            Self::TerminateBackends => {
                db.execute("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'storm'")
                    .await;
            }
            Self::CrashPostgres => {
                cluster.crash().await;
                cluster.start_again().await;
            }
            Self::KillPostgresProcess => cluster.kill_checkpointer(db).await,
            Self::FreezePostgres => {
                let _frozen = cluster.freeze();
                tokio::time::sleep(Duration::from_millis(rng.u64(200..3500))).await;
            }
        }
    }
}
