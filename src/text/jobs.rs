//! Jobs in words: what one asks for, how long it ran, and what to do when it waits.

use super::{count, duration, joined, optional, pairs, shortened, unless};
use crate::views::{Attempt, Demand, Job, Reason};

/// Names and values. Those of options that the job does not use are empty.
pub(crate) fn options(job: &Job) -> Vec<(&'static str, String)> {
    let sticky = |home: &Option<String>| optional(home.as_ref().map(|home| format!("{home} ({})", job.sticky)));
    let unique = job.unique_key.as_ref().map(|key| format!("{key} (until {})", job.unique_until));
    let limited = job.concurrency_key.as_ref().map(|key| format!("{key} (at most {})", job.concurrency_limit));
    let spread = if job.gang_spread { ", one a worker" } else { "" };
    let (first_delay, longest_delay) = (duration(job.retry_delay), duration(job.retry_max_delay));
    vec![
        ("priority", unless(job.priority, 0)),
        ("requires", optional(job.requires.as_ref())),
        ("prefers", joined(job.prefers.iter().flatten().map(|(selector, weight)| format!("{selector}:{weight}")))),
        ("slots", unless(job.slots, 1)),
        ("resources", optional(job.resources.as_ref().map(pairs))),
        ("gang", optional(job.gang.map(|members| count(members, "member") + spread))),
        ("sticky key", sticky(&job.sticky_key)),
        ("sticky worker", sticky(&job.sticky_worker)),
        ("sticky wait", unless(duration(job.sticky_wait), "0s")),
        ("unique key", optional(unique)),
        ("concurrency key", optional(limited)),
        ("depends on", shortened(&joined(job.depends_on.iter().flatten()), 200)),
        ("timeout", optional(job.timeout.map(duration))),
        ("schedule timeout", optional(job.schedule_timeout.map(duration))),
        ("max attempts", job.max_attempts.to_string()),
        ("retry delay", format!("{first_delay}, doubling up to {longest_delay}")),
    ]
}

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
