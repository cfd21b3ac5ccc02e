//! Shows that the checker can fail: each forgery of a storm's evidence must draw the right complaint.

use std::collections::HashSet;

use super::{
    coverage::Coverage,
    evidence::{Attempt, Evidence, Job},
    violations::violations,
};
use crate::faults::storm::{
    fault::Fault,
    journal::Run,
    service::{Endpoint, Look},
    workers::Runtime,
};

type Forgery = fn(&mut Evidence);

const STALE_WRITES: &[&str] = &["wrote a log", "wrote a progress", "wrote a checkpoint"];

const FORGERIES: [(&[&str], Forgery); 15] = [
    (&["is lost"], |evidence| drop(evidence.jobs.remove(&evidence.acknowledged[0].0))),
    (&["is in the wrong state"], |evidence| job(evidence, |job| job.state == "completed").state = "queued".into()),
    (&["ran again after it completed", "no handler succeeded"], |evidence| {
        let id = job(evidence, |job| job.members == 1 && job.script.failures > 0).id;
        attempts(evidence, id).for_each(|attempt| attempt.outcome = "completed".into());
    }),
    (&["not that of the last attempt"], |evidence| job(evidence, |job| job.result.is_some()).result = None),
    (&["exactly once"], |evidence| evidence.ledger.push(evidence.ledger[0])),
    (&["started twice"], |evidence| evidence.runs.push(evidence.runs[0].clone())),
    (&["not assigned"], |evidence| evidence.runs[0].worker = "another".into()),
    (STALE_WRITES, |evidence| {
        evidence.attempts.iter_mut().for_each(|attempt| (attempt.outcome, attempt.finished_at) = ("lost".into(), 0));
    }),
    (STALE_WRITES, |evidence| evidence.writes.iter_mut().for_each(|write| (write.attempt, write.at) = (1, i64::MAX))),
    (&["missed its last edit"], |evidence| evidence.runs.iter_mut().for_each(|run| run.serial += 1)),
    (&["regained its key"], |evidence| {
        let mut jobs = HashSet::new();
        let joined = evidence.edits.iter().find(|edit| !jobs.insert(edit.job_id)).expect("no edit met a waiting job");
        evidence.edits.push(joined.clone());
    }),
    (&["not placed whole"], |evidence| {
        let id = job(evidence, |job| job.members > 1).id;
        evidence.attempts.retain(|attempt| (attempt.job_id, attempt.member) != (id, 1));
    }),
    (
        &[
            "two attempts open at once",
            "before its dependencies",
            "views, the use of the slots",
            "views, the use of the cpus",
            "views, the use of the gpu",
            "views, the use of the daemon",
            "views, the use of the concurrency key",
            "views, the use of the queue's concurrency limit",
            "views, the use of the rate limit",
            "views, the use of the unique key",
        ],
        |evidence| evidence.attempts.iter_mut().for_each(|attempt| attempt.assigned_at = 0),
    ),
    (
        &[
            "journal, the use of the slots",
            "journal, the use of the cpus",
            "journal, the use of the gpu",
            "journal, the use of the daemon",
            "journal, the use of the concurrency key",
            "journal, the use of the queue's concurrency limit",
        ],
        |evidence| evidence.runs.iter_mut().for_each(|run| run.start = 0),
    ),
    (&["journal, the use of the slots of rust", "journal, the use of the gpu 0 of rust"], |evidence| {
        evidence.runs.iter_mut().for_each(|run| (run.process, run.start) = (format!("life {}", run.start), 0));
    }),
];

const BATCH_FORGERIES: [(&[&str], Forgery); 6] = [
    (&["ran before its batch ended", "cancelled too soon", "view of batches disagrees"], |evidence| {
        let name = job(evidence, |job| job.run_if == "failed" && job.state == "cancelled").after_batch.clone();
        job(evidence, |job| job.batch == name).finished_at = Some(i64::MAX);
    }),
    (&["cancelled too soon"], |evidence| {
        let is_doomed = |job: &Job| job.after_batch.is_some() && job.run_if == "completed" && job.state == "cancelled";
        job(evidence, is_doomed).finished_at = Some(0);
    }),
    (&["is in the wrong state"], |evidence| {
        job(evidence, |job| job.run_if == "failed" && job.state == "completed").run_if = "completed".into();
    }),
    (&["is in the wrong state"], |evidence| job(evidence, |job| job.run_if == "ended").state = "blocked".into()),
    (&["did not add each job once"], |evidence| job(evidence, |job| job.script.discovers > 0).script.discovers += 1),
    (&["view of batches disagrees"], |evidence| evidence.batches[0].completed -= 1),
];

const SHARING_FORGERIES: [(&[&str], Forgery); 5] = [
    (
        &[
            "views, the use of the queue's maximum",
            "views, the use of the maximum of tenant",
            "views, the use of the guarantee",
        ],
        |evidence| evidence.attempts.iter_mut().for_each(|attempt| attempt.assigned_at = 0),
    ),
    // Only a job that reclaimed its guarantee loses its grounds by this.
    (&["preempted without grounds"], |evidence| {
        evidence.jobs.values_mut().filter(|job| job.queue == "owner").for_each(|job| job.queue = "default".into());
    }),
    (&["before its min_runtime"], |evidence| {
        evidence.attempts.iter_mut().for_each(|attempt| attempt.assigned_at = attempt.finished_at);
    }),
    (&["though it is not preemptible"], |evidence| {
        let id = job(evidence, |job| job.queue == "owner").id;
        attempts(evidence, id).for_each(|attempt| attempt.outcome = "preempted".into());
    }),
    (&["without the rest of its gang"], |evidence| {
        let id = job(evidence, |job| job.members > 1).id;
        let outcomes = ["preempted", "cancelled"];
        attempts(evidence, id).zip(outcomes).for_each(|(attempt, outcome)| attempt.outcome = outcome.into());
    }),
];

const SHARE_FORGERIES: [(&[&str], Forgery); 2] = [
    (&["did not get the devices it asked for"], |evidence| {
        let id = job(evidence, |job| job.gpu_memory > 0).id;
        attempts(evidence, id).for_each(|attempt| attempt.share /= 2.0);
    }),
    // Only where jobs did share a GPU does this overfill one.
    (&["views, the use of the gpu", "journal, the use of the gpu"], |evidence| {
        evidence.jobs.values_mut().filter(|job| job.units() == 1).for_each(|job| job.gpus = 1.0);
    }),
];

const CHECKPOINT_FORGERIES: [(&[&str], Forgery); 3] = [
    (&["did not resume from the last"], |evidence| resumed_run(evidence).resumed_from = Some(0)),
    (&["did not resume from the last"], |evidence| resumed_run(evidence).resumed_from = Some(usize::MAX)),
    (&["did not save each step once", "accepted and not stored"], |evidence| {
        evidence.writes.retain(|write| write.step != Some(2));
    }),
];

const SERVICE_FORGERIES: [(&[&str], Forgery); 6] = [
    (&["too many copies"], |evidence| last_look(evidence).copies += 2),
    (&["listed before it was ready"], |evidence| last_look(evidence).ended = 0),
    (&["listed after its stop"], |evidence| endpoint(evidence).is_open = false),
    (&["listed after its stop"], |evidence| evidence.service.looks.iter_mut().for_each(|look| look.began = i64::MAX)),
    (&["at another's address"], |evidence| endpoint(evidence).address = None),
    (&["did not settle"], |evidence| evidence.service.last_revision += 1),
];

/// Returns how many there are. A forgery goes unnoticed where there is nothing to forge, so this also shows that the
/// storm had jobs of every sort.
pub fn assert_notices_forgeries(evidence: &Evidence) -> usize {
    let forgeries = [
        &FORGERIES[..],
        &BATCH_FORGERIES,
        &SHARING_FORGERIES,
        &SHARE_FORGERIES,
        &CHECKPOINT_FORGERIES,
        &SERVICE_FORGERIES,
    ]
    .concat();
    for (complaints, forge) in &forgeries {
        let mut forged = evidence.clone();
        forge(&mut forged);
        let mut missed = complaints.to_vec();
        let is_found_out = violations(&forged).any(|found| {
            missed.retain(|complaint| !found.contains(complaint));
            missed.is_empty()
        });
        assert!(is_found_out, "the checker missed {missed:?}");
    }
    assert_notices_gaps(evidence.clone());
    forgeries.len()
}

fn assert_notices_gaps(mut evidence: Evidence) {
    evidence.runs.retain(|run| run.runtime != Runtime::TypeScript);
    evidence.strikes.retain(|(fault, _)| *fault != Fault::CrashPostgres);
    evidence.attempts.retain(|attempt| attempt.outcome != "preempted");
    let coverage = Coverage::of(&evidence);
    for gap in ["attempts completed by TypeScript", "CrashPostgres", "attempts preempted"] {
        assert!(coverage.gaps().contains(&gap), "the checker missed that there were no {gap:?}");
    }
}

fn resumed_run(evidence: &mut Evidence) -> &mut Run {
    evidence.runs.iter_mut().find(|run| run.resumed_from > Some(0) && !run.saved.is_empty()).unwrap()
}

fn last_look(evidence: &mut Evidence) -> &mut Look {
    evidence.service.looks.last_mut().unwrap()
}

fn endpoint(evidence: &mut Evidence) -> &mut Endpoint {
    &mut last_look(evidence).endpoints[0]
}

fn job(evidence: &mut Evidence, wanted: impl Fn(&Job) -> bool) -> &mut Job {
    evidence.jobs.values_mut().find(|job| wanted(job)).expect("the storm is too small to have every sort of job")
}

fn attempts(evidence: &mut Evidence, job: i64) -> impl Iterator<Item = &mut Attempt> {
    evidence.attempts.iter_mut().filter(move |attempt| attempt.job_id == job)
}
