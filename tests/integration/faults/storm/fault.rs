//! The faults of a storm.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use tokio::time::sleep;

use super::{
    fleet::{Fleet, REPLICAS, Release},
    migration::{self, Paused},
    provocations,
    workers::{Runtime, WORKERS},
};
use crate::support::{Signal, eventually_eq, worker_column};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Right after a preemption.
    KillReplica,
    TerminateReplica,
    /// It stays frozen through the faults that follow, until another replica is frozen.
    FreezeReplica,
    /// A replica's plan reaches the database after another's round has used up a limit that it counts on.
    DelayPlan,
    KillWorker,
    TerminateWorker,
    FreezeWorkerPastEviction,
    /// While it has a long job. The old life goes on through the faults that follow.
    TakeOverWorker,
    TerminateBackends,
    CrashPostgres,
    KillPostgresProcess,
    FreezePostgres,
    CrashPostgresInMigration,
    KillMigration,
    KillMigrationInSecondPart,
}

/// A fault that has struck, and what the worker ran if it struck one.
pub type Strike = (Fault, Option<Runtime>);

impl Fault {
    pub const ANY_TIME: [Self; 12] = [
        Self::KillReplica,
        Self::TerminateReplica,
        Self::FreezeReplica,
        Self::DelayPlan,
        Self::KillWorker,
        Self::TerminateWorker,
        Self::FreezeWorkerPastEviction,
        Self::TakeOverWorker,
        Self::TerminateBackends,
        Self::CrashPostgres,
        Self::KillPostgresProcess,
        Self::FreezePostgres,
    ];

    pub const OF_WORKERS: [Self; 4] =
        [Self::KillWorker, Self::TerminateWorker, Self::FreezeWorkerPastEviction, Self::TakeOverWorker];

    /// In this order: the last lets the migration's transaction commit.
    pub const OF_MIGRATION: [Self; 3] =
        [Self::CrashPostgresInMigration, Self::KillMigration, Self::KillMigrationInSecondPart];

    /// As from a deck that is shuffled whenever it runs out, so that even a short storm has every kind.
    pub fn draw(rng: &mut Rng, count: usize) -> Vec<Self> {
        let shuffled = || {
            let mut deck = Self::ANY_TIME;
            rng.shuffle(&mut deck);
            deck
        };
        std::iter::repeat_with(shuffled).flatten().take(count).collect()
    }

    /// `features` is the release whose features are in use.
    pub async fn strike(self, fleet: &mut Fleet<'_>, worker: usize, features: Release, rng: &mut Rng) -> Strike {
        let (cluster, db, name, replica) = (fleet.cluster, fleet.db, WORKERS[worker].name, rng.usize(..REPLICAS));
        // The previous release has no take-over, so its workers are replaced as they were then.
        let fault = match (self, features) {
            (Self::TakeOverWorker, Release::Previous) => Self::TerminateWorker,
            _ => self,
        };
        let struck = Self::OF_WORKERS.contains(&fault).then(|| fleet.runtime_of(worker));
        match fault {
            Self::KillReplica => {
                if features == Release::Current {
                    provocations::cause_reclaim(db).await;
                }
                fleet.restart_replica(replica, Signal::SIGKILL).await;
            }
            Self::TerminateReplica => fleet.restart_replica(replica, Signal::SIGTERM).await,
            Self::FreezeReplica => {
                fleet.signal_replicas(Signal::SIGCONT);
                fleet.replica(replica).signal(Signal::SIGSTOP);
            }
            Self::DelayPlan => provocations::deliver_outdated_plan(fleet).await,
            Self::KillWorker => fleet.restart_worker(worker, Signal::SIGKILL).await,
            Self::TerminateWorker => fleet.restart_worker(worker, Signal::SIGTERM).await,
            Self::FreezeWorkerPastEviction => {
                let job = provocations::start_job_on(fleet, worker, 1000).await;
                fleet.worker(worker).signal(Signal::SIGSTOP);
                eventually_eq(async || worker_column(db, name, "status").await, "offline").await;
                // Otherwise it wakes before its jobs have moved.
                if rng.u8(..3) > 0 {
                    provocations::await_move(db, job, name).await;
                }
                fleet.worker(worker).signal(Signal::SIGCONT);
            }
            Self::TakeOverWorker => {
                provocations::start_job_on(fleet, worker, 2500).await;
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
                sleep(Duration::from_millis(rng.u64(200..3500))).await;
            }
            Self::CrashPostgresInMigration => {
                let paused = Paused::at(db, migration::IN_TRANSACTION).await;
                cluster.crash().await;
                cluster.start_again().await;
                paused.kill(db).await;
            }
            Self::KillMigration => Paused::at(db, migration::IN_TRANSACTION).await.kill(db).await,
            Self::KillMigrationInSecondPart => Paused::at(db, migration::IN_SECOND_PART).await.kill(db).await,
        }
        (fault, struck)
    }
}

/// Each kind of fault goes round the workers, and begins at another.
pub struct Targets(BTreeMap<Fault, usize>);

impl Targets {
    pub fn new(rng: &mut Rng) -> Self {
        Self(Fault::OF_WORKERS.into_iter().zip(rng.usize(..WORKERS.len())..).collect())
    }

    pub fn next(&mut self, fault: Fault) -> usize {
        let turn = self.0.entry(fault).or_default();
        *turn += 1;
        *turn % WORKERS.len()
    }
}
