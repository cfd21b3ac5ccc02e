//! Each attempt went on from the last checkpoint that was accepted, so every step of a job was saved once.

use std::collections::HashMap;

use super::evidence::Evidence;

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    // For each job, the attempt and the step of each checkpoint, in the order in which they were stored.
    let mut stored = HashMap::<i64, Vec<(i32, usize)>>::new();
    for write in &evidence.writes {
        if let Some(step) = write.step {
            stored.entry(write.job_id).or_default().push((write.attempt, step as usize));
        }
    }
    // A save whose answer is lost is sent again.
    stored.values_mut().for_each(Vec::dedup);
    let stored_for = |job| stored.get(&job).map_or(&[][..], Vec::as_slice);

    let mut violations = Vec::new();
    for job in evidence.jobs.values().filter(|job| job.state == "completed") {
        if !stored_for(job.id).iter().map(|(_, step)| *step).eq(1..=job.script.steps) {
            violations.push(format!("a job did not save each step once: {job:?}, {:?}", stored_for(job.id)));
        }
    }
    for run in &evidence.runs {
        let ((job, attempt, _), Some(resumed_from)) = (run.key, run.resumed_from) else { continue };
        let stored = stored_for(job);
        let last_earlier = stored.iter().rfind(|(author, _)| *author < attempt).map_or(0, |(_, step)| *step);
        // An attempt that has ended unawares may read what its successor has saved.
        let was_open = !run.saved.is_empty() || evidence.attempt_of(run).is_some_and(|it| it.outcome == "completed");
        if resumed_from < last_earlier || was_open && resumed_from > last_earlier {
            violations.push(format!("an attempt did not resume from the last checkpoint: {run:?}, {stored:?}"));
        }
        if !run.saved.iter().all(|&step| stored.contains(&(attempt, step))) {
            violations.push(format!("a checkpoint was accepted and not stored: {run:?}, {stored:?}"));
        }
    }
    violations
}
