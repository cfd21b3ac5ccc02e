//! Jobs in words: what waiting ones need, how long one ran, and what to do about a wait.

use super::values::{duration, joined, optional, pairs};
use crate::{
    numbers::count,
    views::{Attempt, Demand, Reason},
};

pub(crate) fn needs(demand: &Demand) -> String {
    let needs = [
        demand.gang.map(|members| format!("gang of {members}")),
        (demand.slots != 1).then(|| count(demand.slots, "slot")),
        demand.resources.as_ref().map(pairs),
        demand.requires.clone(),
    ];
    joined(needs.into_iter().flatten().filter(|need| !need.is_empty()))
}

/// Empty while the attempt is open.
pub(crate) fn took(attempt: &Attempt) -> String {
    optional(attempt.finished_at.map(|end| duration((end - attempt.assigned_at).to_std().unwrap_or_default())))
}

/// Commands are between backticks.
pub(crate) fn remedy(reason: &Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::DependsOn => "`slotwise job` lists the jobs that it depends on; explain those",
        Reason::Paused => "resume the queue with `slotwise resume-queue`",
        Reason::NoWorker => "start a worker for this kind; `slotwise workers` lists those there are",
        Reason::Labels => "start a worker with these labels, or relabel one with `slotwise set-labels`",
        Reason::TooLarge => "start larger workers, or cancel the job and ask for less",
        Reason::ConcurrencyLimit => "wait for the jobs ahead; `slotwise configure-queue` changes a queue's limit",
        Reason::RateLimit => "wait, or raise the limit with `slotwise configure-queue`",
        Reason::Sticky => "wait for its home, bring that worker back, or free the key with `slotwise unbind`",
        Reason::Reserved | Reason::Busy => "wait for running jobs to end, or start more workers",
        Reason::Failed | Reason::Cancelled | Reason::Expired => "queue it again with `slotwise retry`",
        _ => return None,
    })
}
