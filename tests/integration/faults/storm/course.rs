//! A storm under way: each fault strikes while more jobs arrive.

use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep};

use super::{
    batches::BatchProducer,
    checker::{self, Evidence, Receipts},
    editor::Editor,
    fault::{Fault, Strike, Targets},
    fleet::{Fleet, Release},
    service::Service,
    setup,
    workload::Producer,
};
use crate::{
    faults::rig::Cluster,
    support::{Db, PATIENCE, eventually, json},
};

const FAULTS_PER_DAEMON_REVISION: usize = 4;
const FAULTS_PER_SERVICE_REVISION: usize = 6;

pub struct Storm<'a> {
    pub fleet: Fleet<'a>,
    db: &'a Db,
    rng: Rng,
    jobs_per_fault: usize,
    producer: Producer,
    new_features: Option<NewFeatures>,
    targets: Targets,
    strikes: Vec<Strike>,
    overdrawn: Vec<String>,
}

/// The traffic that the previous release could not take.
struct NewFeatures {
    batches: BatchProducer,
    editor: Editor,
    service: Service,
    faults: usize,
}

impl<'a> Storm<'a> {
    /// `db` has the schema of `release`.
    pub async fn begin(
        cluster: &'a Cluster,
        db: &'a Db,
        release: Release,
        jobs_per_fault: usize,
        mut rng: Rng,
    ) -> Self {
        setup::configure(db).await;
        let fleet = Fleet::start(cluster, db, release).await;
        let (producer, targets) = (Producer::new(&fleet.url, rng.fork()).await, Targets::new(&mut rng));
        let (new_features, strikes, overdrawn) = Default::default();
        Self { fleet, db, rng, jobs_per_fault, producer, new_features, targets, strikes, overdrawn }
    }

    pub async fn begin_new_features(&mut self) {
        setup::configure_new_features(self.db).await;
        self.new_features = Some(NewFeatures {
            batches: BatchProducer::new(&self.fleet.url, self.rng.fork()).await,
            editor: Editor::new(self.db, &self.fleet.url, self.rng.fork()).await,
            service: Service::watch(self.db, self.fleet.journal.clone()),
            faults: 0,
        });
    }

    pub async fn suffer(&mut self, faults: &[Fault]) {
        for &fault in faults {
            self.revise_daemons().await;
            self.strike_under_traffic(fault).await;
            // A backlog would leave the jobs of low priority for after the last fault.
            eventually(async || queued(self.db).await <= self.jobs_per_fault / 2).await;
            self.fleet.assert_running().await;
            self.overdrawn.extend(checker::overdrawn_workers(self.db).await);
            if self.strikes.len().is_multiple_of(100) {
                println!("{} faults so far", self.strikes.len());
            }
        }
    }

    /// Lets the service settle and the jobs finish.
    pub async fn end(mut self) -> Evidence {
        let NewFeatures { batches, service, .. } = self.new_features.expect("the checker reads this release's views");
        let service = service.settle_and_stop(self.db).await;
        self.db.call("stop_daemon", json!({"name": setup::DAEMON})).await;
        drain(self.db).await;
        self.fleet.assert_predecessors_exit().await;
        self.fleet.assert_running().await;

        let acknowledged = [self.producer.acknowledged, batches.acknowledged].concat();
        let receipts = Receipts { acknowledged, strikes: self.strikes, overdrawn: self.overdrawn, service };
        Evidence::gather(self.db, receipts, self.fleet.journal.runs()).await
    }

    async fn revise_daemons(&mut self) {
        self.db.call("put_daemon", setup::daemon(self.strikes.len() / FAULTS_PER_DAEMON_REVISION)).await;
        if let Some(new) = &mut self.new_features {
            new.service.put(self.db, new.faults / FAULTS_PER_SERVICE_REVISION).await;
            new.faults += 1;
        }
    }

    async fn strike_under_traffic(&mut self, fault: Fault) {
        let release = if self.new_features.is_some() { Release::Current } else { Release::Previous };
        let new_traffic = async {
            if let Some(NewFeatures { batches, editor, .. }) = &mut self.new_features {
                tokio::join!(batches.enqueue_one(), editor.edit_for_a_while());
            }
        };
        let strike = async {
            sleep(Duration::from_millis(self.rng.u64(..300))).await;
            fault.strike(&mut self.fleet, self.targets.next(fault), release, &mut self.rng).await
        };
        let (strike, (), ()) = tokio::join!(strike, self.producer.enqueue(self.jobs_per_fault, release), new_traffic);
        self.strikes.push(strike);
    }
}

async fn queued(db: &Db) -> usize {
    serde_json::from_value(db.value("select coalesce(sum(queued), 0) from slotwise.queues").await).unwrap()
}

/// Waits for as long as jobs keep finishing. Those that never do are for the checker to find.
async fn drain(db: &Db) {
    let (mut fewest, mut progress_at) = (u64::MAX, Instant::now());
    while fewest > 0 && progress_at.elapsed() < PATIENCE {
        let asked_at = Instant::now();
        let left = db.value("select count(*) from slotwise.jobs where finished_at is null").await.as_u64().unwrap();
        if left < fewest {
            (fewest, progress_at) = (left, Instant::now());
        }
        // The count reads every job, and must leave the machine to the fleet.
        sleep((asked_at.elapsed() * 5).min(PATIENCE / 10)).await;
    }
}
