//! How many workers to start or stop: the planner's sizing, within the bounds of the policy.

use std::collections::HashSet;

use super::{
    Reach,
    member::{Member, Phase},
    policy::Policy,
};
use crate::placement::{FleetOutline, PoolSnapshot, WorkerTemplate};

pub(super) struct Need<'a> {
    pub to_start: u32,
    /// How many workers could stop before the fleet is too small.
    pub spare: u32,
    /// The workers on which waiting jobs would run.
    pub awaited: HashSet<&'a str>,
}

pub(super) fn assess<'a>(
    pool: PoolSnapshot,
    members: &[Member<'a>],
    template: &WorkerTemplate,
    policy: &Policy,
    reach: Reach,
) -> Need<'a> {
    let in_phase = |wanted: fn(Phase<'_>) -> bool| members.iter().filter(move |member| wanted(member.phase(reach)));
    let leaving = in_phase(|phase| matches!(phase, Phase::Leaving)).count() as u32;
    let mut staying: Vec<_> = in_phase(|phase| matches!(phase, Phase::Starting(_) | Phase::Working)).collect();
    // The workers that are cheapest to keep come first.
    staying.sort_by_key(|member| (!member.life().is_some_and(|life| life.holds_job), member.life().is_none()));

    let may_add = policy.max_workers.saturating_sub(staying.len() as u32 + leaving);
    let sizing = pool.size(&FleetOutline {
        template,
        names: members.iter().map(Member::name).collect(),
        staying: staying.iter().map(|member| Some(member.life()?.id)).collect(),
        may_add,
        max_workers: policy.max_workers,
    });
    let (present, least) = (staying.len() as u32, sizing.least.max(policy.min_workers));
    let awaited = staying.iter().zip(sizing.awaited).filter(|(_, is_awaited)| *is_awaited);
    Need {
        to_start: sizing.added.max(least.saturating_sub(present)).min(may_add),
        spare: present.saturating_sub(least),
        awaited: awaited.map(|(member, _)| member.name()).collect(),
    }
}
