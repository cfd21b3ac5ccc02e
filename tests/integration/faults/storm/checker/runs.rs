//! What handlers saw agrees with what the views say.

use std::collections::HashMap;

use super::evidence::Evidence;

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let (mut violations, mut runs) = (Vec::new(), HashMap::new());
    for run in &evidence.runs {
        if runs.insert(run.key, run).is_some() {
            violations.push(format!("an attempt was started twice: {run:?}"));
        }
        if evidence.attempt_of(run).is_none_or(|attempt| attempt.worker != run.worker || attempt.gpus != run.gpus) {
            violations.push(format!("a handler ran what it was not assigned: {run:?}"));
        }
    }
    for attempt in evidence.attempts.iter().filter(|attempt| attempt.outcome == "completed") {
        if !runs.get(&attempt.key()).is_some_and(|run| run.succeeded) {
            violations.push(format!("an attempt completed though no handler succeeded: {attempt:?}"));
        }
    }
    for job in evidence.jobs.values().filter(|job| job.state == "completed") {
        let last = evidence.attempts_of(job.id).last().and_then(|attempt| runs.get(&(job.id, attempt.number, 0)));
        if job.result != last.map(|run| format!("{}/{}", run.key.1, run.process)) {
            violations.push(format!("a result is not that of the last attempt: {job:?}"));
        }
    }
    violations
}
