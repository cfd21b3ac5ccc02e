//! Only jobs that allow it were preempted, on good grounds, and not too soon.

use super::evidence::Evidence;
use crate::faults::storm::setup::MIN_RUNTIME_MICROS;

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let mut violations = Vec::new();
    for attempt in evidence.attempts.iter().filter(|attempt| attempt.outcome == "preempted") {
        let Some(victim) = evidence.jobs.get(&attempt.job_id) else { continue };
        let preemptor = attempt.preempted_by.and_then(|id| evidence.jobs.get(&id));
        let mut members = evidence.attempts_of(victim.id).iter().filter(|member| member.number == attempt.number);
        let promises = [
            (["borrower", "capped"].contains(&&*victim.queue), "though it is not preemptible"),
            (preemptor.is_some_and(|job| job.queue == "owner" || job.priority > victim.priority), "without grounds"),
            (attempt.finished_at - attempt.assigned_at >= MIN_RUNTIME_MICROS, "before its min_runtime"),
            (members.all(|member| member.outcome != "cancelled"), "without the rest of its gang"),
        ];
        let broken = promises.into_iter().filter(|(kept, _)| !kept);
        violations.extend(broken.map(|(_, breach)| format!("a job was preempted {breach}: {victim:?}, {attempt:?}")));
    }
    violations
}
