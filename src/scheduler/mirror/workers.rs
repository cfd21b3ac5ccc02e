//! Keeps the workers and their open assignments current.

use std::collections::{HashMap, HashSet};

use tokio::time::Instant;

use super::Mirror;
use crate::{
    Result,
    ids::{AssignmentId, WorkerId},
    placement::WorkerSpec,
    store::{
        link::Link,
        scheduler::load::{self, Impairment},
    },
};

impl Mirror {
    pub(super) async fn load_all_workers(&mut self, link: &mut Link) -> Result<()> {
        let workers = load::workers(link, None).await?;
        let from_the_first = workers.iter().map(|(_, worker)| (worker.id, AssignmentId(0))).collect();
        self.load_holdings(link, from_the_first).await?;
        self.put_workers(workers);
        Ok(())
    }

    /// Loads these workers again and, now and then, those that time has changed.
    pub(super) async fn reload_workers(&mut self, link: &mut Link, mut changed: HashSet<WorkerId>) -> Result<()> {
        if self.impairments_pace.is_due() {
            let started = Instant::now();
            let (present, known) = (load::impairments(link).await?, &self.impairments);
            changed.extend(present.keys().chain(known.keys()).filter(|id| present.get(id) != known.get(id)));
            self.impairments = present;
            self.impairments_pace.done_since(started);
        }
        if !changed.is_empty() {
            self.put_workers(load::workers(link, Some(&Vec::from_iter(changed))).await?);
        }
        Ok(())
    }

    fn put_workers(&mut self, workers: Vec<(String, WorkerSpec)>) {
        for (pool, worker) in workers {
            match Impairment::of(&worker) {
                Some(impairment) => self.impairments.insert(worker.id, impairment),
                None => self.impairments.remove(&worker.id),
            };
            self.pools.named(&pool).change().put_worker(worker);
        }
    }

    pub(super) async fn load_holdings(&mut self, link: &mut Link, from: HashMap<WorkerId, AssignmentId>) -> Result<()> {
        if !from.is_empty() {
            for (pool, holding) in load::holdings(link, from).await? {
                self.pools.named(&pool).change().hold(holding);
            }
        }
        Ok(())
    }
}
