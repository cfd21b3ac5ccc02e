//! Which workers the waiting jobs need. Pure, like the planner.

use std::collections::{HashMap, HashSet};

use super::{
    Reach,
    member::{Member, Phase},
    policy::Policy,
};
use crate::{
    placement::{Load, Packing, WorkerTemplate},
    store::provision::{Demand, Survey},
};

pub(super) struct Need<'a> {
    pub to_start: u32,
    /// How many workers could stop before the fleet is too small.
    pub spare: u32,
    /// The workers on which waiting jobs would run.
    pub awaited: HashSet<&'a str>,
}

/// Waiting jobs go to the free room of workers outside the fleet, then to the fleet's own, started or not, and only
/// then to new workers. So it does not matter whether a round has placed them yet.
pub(super) fn assess<'a>(
    survey: &Survey,
    members: &[Member<'a>],
    template: &WorkerTemplate,
    policy: &Policy,
    reach: Reach,
) -> Need<'a> {
    let empty = Load { worker: template.clone(), ..Load::default() };
    let (mut staying, mut leaving) = (0, 0);
    let mut hosts = Vec::new();
    for member in members {
        match member.phase(reach) {
            Phase::Starting(_) => hosts.push((member, &empty)),
            Phase::Working(life) => hosts.extend(life.takes_work.then_some((member, &life.load))),
            Phase::Leaving => {
                leaving += 1;
                continue;
            }
            Phase::Ended(_) | Phase::Gone => continue,
        }
        staying += 1;
    }
    // The workers that are cheapest to keep come first.
    hosts.sort_by_key(|(member, load)| (load.held_slots == 0, member.life().is_none()));

    let may_start = policy.max_workers.saturating_sub(staying + leaving);
    let mut packing = Packing::new(template, &survey.daemons, may_start);
    survey.others.iter().for_each(|other| packing.include(other, &[]));
    hosts.iter().for_each(|(_, load)| packing.include(load, &survey.daemons));
    let first_own = survey.others.len();

    let mut least = policy.min_workers;
    for (demand, jobs) in startable(&survey.demand, template, policy.max_workers) {
        if packing.pack(&demand.shape, jobs, if demand.reserved { first_own } else { 0 }) == 0 {
            // Room is reserved for a gang only in a fleet that could hold it.
            least = least.max(template.workers_for_one(&demand.shape, policy.max_workers));
        }
    }
    let awaited = (first_own..).zip(hosts).filter(|(number, _)| packing.is_used(*number));
    Need {
        to_start: packing.added().max(least.saturating_sub(staying)).min(may_start),
        spare: staying.saturating_sub(least),
        awaited: awaited.map(|(_, (member, _))| member.name()).collect(),
    }
}

/// How many jobs of each shape the fleet could run and their limits would let start, in the order to pack them.
fn startable<'a>(demand: &'a [Demand], template: &WorkerTemplate, max_workers: u32) -> Vec<(&'a Demand, u64)> {
    let mut counted: HashMap<&str, u64> = HashMap::new();
    let mut startable = Vec::new();
    for demand in demand.iter().filter(|demand| template.workers_for_one(&demand.shape, max_workers) > 0) {
        let mut total = 0;
        for class in &demand.classes {
            let left = |(name, allowed): (&String, &u64)| allowed.saturating_sub(*counted.get(&**name).unwrap_or(&0));
            let jobs = class.limits.iter().map(left).fold(class.jobs, u64::min);
            class.limits.keys().for_each(|name| *counted.entry(name).or_default() += jobs);
            total += jobs;
        }
        startable.extend((total > 0).then_some((demand, total)));
    }
    startable.sort_by_cached_key(|(demand, _)| template.packing_order(&demand.shape));
    startable
}
