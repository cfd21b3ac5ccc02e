//! How the reference planner judges, keeps and takes room for daemons.

use std::cmp::Reverse;

use super::{Count, Round, by_amount};
use crate::{
    ids::JobId,
    placement::{
        tests::{
            harness::{database::Queued, specs},
            plain_rules::units::{self, Load, ONE},
        },
        *,
    },
};

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Fit {
    Now,
    OnceJobsEnd,
    Contested,
    OnceReady,
    Never,
}

impl Round<'_> {
    /// When a copy would fit, if `old` had ended.
    pub(super) fn fit(&self, worker: &WorkerSpec, shape: &Shape, old: Option<&Holding>) -> Fit {
        let fits = |with_jobs: bool, with_kept: bool| {
            let load = self.load_without(worker, old, with_jobs, with_kept);
            let has = |(resource, need): (Option<&str>, i128)| {
                let amount = |slots: u32, it: &Resources| resource.map_or(slots.into(), |name| units::amount(it, name));
                let kept = self.reserved.iter().filter(|(on, ..)| *on == worker.id && with_kept);
                let kept = kept.map(|(_, job, _)| &self.claimants[job].spec.shape);
                let taken = load.held.iter().map(|it| amount(it.slots, &it.resources));
                let taken: i128 = taken.chain(kept.map(|it| amount(it.slots, &it.resources))).sum();
                let has_old_slots = with_jobs && resource.is_none() && old.is_some_and(|old| old.slots >= shape.slots);
                has_old_slots || taken + need <= amount(worker.slots, &worker.resources)
            };
            let is_overloaded = with_jobs && worker.overloaded && !load.held.is_empty();
            !is_overloaded && by_amount(shape, worker).all(has) && load.seats(shape) > 0
        };
        match () {
            () if !fits(false, false) => Fit::Never,
            () if worker.condition != Condition::Ready => Fit::OnceReady,
            () if !fits(false, true) => Fit::Contested,
            () if !fits(true, true) => Fit::OnceJobsEnd,
            () => Fit::Now,
        }
    }

    fn load_without<'a>(&'a self, worker: &'a WorkerSpec, old: Option<&Holding>, jobs: bool, kept: bool) -> Load<'a> {
        let mut load = self.load(worker, Count::Everything);
        load.held.retain(|held| Some(*held) != old && (jobs || held.daemon.is_some()));
        load.withheld.retain(|_| kept);
        load
    }

    /// Keeps what a copy needs beyond what `old` holds, as a reservation of a job that does not exist.
    pub(super) fn keep(&mut self, worker: &WorkerSpec, shape: &Shape, old: Option<&Holding>) {
        let mut kept = shape.clone();
        if let Some(old) = old {
            kept.slots = kept.slots.saturating_sub(old.slots);
            kept.resources.iter_mut().for_each(|(name, amount)| amount.0 -= units::amount(&old.resources, name));
            kept.resources.retain(|_, amount| amount.0 > 0);
        }
        let mut devices = Devices::new();
        if units::asked(&kept.resources, worker).next().is_some() {
            let whole = shape.resources.clone().into_iter();
            kept.resources.extend(whole.filter(|(name, _)| units::is_share(name, 0, worker)));
            let lasting = self.load_without(worker, old, false, true);
            devices = self.load_without(worker, old, true, true).pick_by(shape, |device, unit, free, share| {
                let nearness = ((share - free).max(0) * ONE * ONE / share, free, Reverse(unit));
                (share <= lasting.free(device)[unit]).then_some(nearness)
            });
        }
        let job = JobId::from(-1 - self.reserved.len() as i64);
        let spec = ClassSpec { shape: kept, ..specs::class(&serde_json::json!({})) };
        self.claimants.insert(job, Queued { class: shape.id.into(), spec, ready_at: 0 });
        self.reserved.push((worker.id, job, devices));
    }

    /// The copy takes its room, but is no run yet and does not count as a use of the worker.
    pub(super) fn start_copy(&mut self, daemon: &Daemon, worker: &WorkerSpec, plan: &mut Plan) {
        let devices = self.load(worker, Count::Everything).pick(&daemon.shape);
        let start = DaemonStart { daemon: daemon.name.clone(), worker: worker.id, devices };
        let workers = self.database.workers.clone();
        self.database.commit(&Plan { daemon_starts: vec![start.clone()], ..Plan::default() });
        self.database.workers = workers;
        plan.daemon_starts.push(start);
    }
}
