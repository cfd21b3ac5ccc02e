//! Every job is there, ended as its script says, and was finished once.

use std::collections::HashSet;

use super::{
    batches::Batches,
    evidence::{Attempt, Evidence, Job},
};
use crate::faults::storm::setup::GPU_PARTS;

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let mut violations = Vec::new();
    for (id, serial) in &evidence.acknowledged {
        if evidence.jobs.get(id).is_none_or(|job| job.script.serial != *serial) {
            violations.push(format!("job {id} is lost"));
        }
    }
    let batches = Batches::of(evidence);
    for job in evidence.jobs.values() {
        let attempts = evidence.attempts_of(job.id);
        let broken = promises(evidence, &batches, job, attempts).into_iter().filter(|(kept, _)| !kept);
        violations.extend(broken.map(|(_, breach)| format!("job {} {breach}: {job:?}, {attempts:?}", job.id)));
    }
    let in_ledger = evidence.jobs.values().filter(|job| job.script.in_transaction).map(|job| &job.id);
    if !in_ledger.eq(&evidence.ledger) {
        violations.push("the writes of handlers' transactions did not commit exactly once".to_owned());
    }
    violations
}

/// Whether each was kept, and what to say if not.
fn promises(evidence: &Evidence, batches: &Batches, job: &Job, attempts: &[Attempt]) -> [(bool, &'static str); 7] {
    let tries: Vec<&[Attempt]> = attempts.chunk_by(|a, b| a.number == b.number).collect();
    let completed = |members: &[Attempt]| members.iter().all(|member| member.outcome == "completed");
    let follows =
        |earlier: &[Attempt], later: &[Attempt]| earlier.iter().all(|a| a.finished_at <= later[0].assigned_at);
    let parents = || job.parents.iter().filter_map(|parent| evidence.jobs.get(parent));
    let is_ready_at = |time| parents().all(|parent| parent.state == "completed" && parent.finished_at <= Some(time));
    let due_state = match batches.let_run(job) && parents().all(|parent| parent.state == "completed") {
        false => "cancelled",
        true if job.script.doomed => "failed",
        true => "completed",
    };
    [
        (
            if job.daemon.is_some() { job.finished_at.is_some() } else { job.state == due_state },
            "is in the wrong state",
        ),
        (!tries.iter().rev().skip(1).any(|members| completed(members)), "ran again after it completed"),
        (tries.last().is_some_and(|last| completed(last)) == (job.state == "completed"), "disagrees with its attempts"),
        (tries.is_sorted_by(|earlier, later| follows(earlier, later)), "had two attempts open at once"),
        (tries.iter().all(|members| is_whole(job, members)), "was not placed whole"),
        (attempts.iter().all(|attempt| is_ready_at(attempt.assigned_at)), "ran before its dependencies completed"),
        (attempts.iter().all(|attempt| has_its_gpus(job, attempt)), "did not get the devices it asked for"),
    ]
}

fn has_its_gpus(job: &Job, attempt: &Attempt) -> bool {
    let is_shown = |gpu: &String| (attempt.share * GPU_PARTS as f64 - job.parts_of(gpu) as f64).abs() < 1e-9;
    attempt.gpus.len() == job.units() && attempt.gpus.iter().all(is_shown)
}

fn is_whole(job: &Job, members: &[Attempt]) -> bool {
    let workers: HashSet<&str> = members.iter().map(|member| &*member.worker).collect();
    members.iter().map(|member| member.member).eq(0..job.members)
        && members.iter().all(|member| member.assigned_at == members[0].assigned_at)
        && (!job.gang_spread || workers.len() == members.len())
}
