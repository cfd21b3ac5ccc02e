//! A waiter was judged by its whole batch, a crawl lost nothing, and the view `batches` counts right.

use std::collections::BTreeMap;

use super::evidence::{BatchRow, Evidence, Job};

/// The members of each batch.
pub(super) struct Batches<'a>(BTreeMap<&'a str, Vec<&'a Job>>);

impl<'a> Batches<'a> {
    pub(super) fn of(evidence: &'a Evidence) -> Self {
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for job in evidence.jobs.values() {
            if let Some(name) = job.batch.as_deref() {
                batches.entry(name).or_default().push(job);
            }
        }
        Self(batches)
    }

    /// Whether the batch that the job waits for, if any, ended as its `run_if` asks.
    pub(super) fn let_run(&self, job: &Job) -> bool {
        let all_completed = || self.awaited_by(job).iter().all(|member| member.state == "completed");
        match &*job.run_if {
            "completed" => all_completed(),
            "failed" => !all_completed(),
            _ => true,
        }
    }

    fn awaited_by(&self, job: &Job) -> &[&'a Job] {
        job.after_batch.as_deref().and_then(|name| self.0.get(name)).map_or(&[], Vec::as_slice)
    }
}

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let (batches, mut violations) = (Batches::of(evidence), Vec::new());
    for waiter in evidence.jobs.values().filter(|job| job.after_batch.is_some()) {
        let (members, attempts) = (batches.awaited_by(waiter), evidence.attempts_of(waiter.id));
        if attempts.iter().any(|attempt| !members.iter().all(|member| had_ended(member, attempt.assigned_at))) {
            violations.push(format!("a waiter ran before its batch ended: {waiter:?}, {attempts:?}, {members:?}"));
        }
        if waiter.state == "cancelled" && !was_decided(waiter, members) {
            violations.push(format!("a waiter was cancelled too soon: {waiter:?}, {members:?}"));
        }
    }
    for (name, members) in &batches.0 {
        let crawl = members.iter().filter(|member| member.script.in_transaction).map(|member| member.script.discovers);
        if !crawl.clone().eq((0..=crawl.max().unwrap_or(0)).rev()) {
            violations.push(format!("the crawl {name} did not add each job once: {members:?}"));
        }
    }
    let counted = Vec::from_iter(batches.0.iter().map(|(name, members)| count(name, members)));
    if counted != evidence.batches {
        let pair = counted.iter().zip(&evidence.batches).find(|(counted, shown)| counted != shown);
        violations.push(format!("the view of batches disagrees with their jobs: {pair:?}"));
    }
    violations
}

fn had_ended(job: &Job, time: i64) -> bool {
    job.finished_at.is_some_and(|end| end <= time)
}

/// Whether, when the waiter ended, it was certain that it would not run.
fn was_decided(waiter: &Job, members: &[&Job]) -> bool {
    let had_ended = |member: &Job| waiter.finished_at.is_some_and(|time| had_ended(member, time));
    match &*waiter.run_if {
        "completed" => members.iter().any(|member| member.state != "completed" && had_ended(member)),
        _ => members.iter().all(|member| had_ended(member)),
    }
}

fn count(name: &str, members: &[&Job]) -> BatchRow {
    let count = |states: &[&str]| members.iter().filter(|member| states.contains(&&*member.state)).count() as i64;
    let ends: Option<Vec<i64>> = members.iter().map(|member| member.finished_at).collect();
    BatchRow {
        name: name.to_owned(),
        total: members.len() as i64,
        waiting: count(&["queued", "scheduled", "blocked"]),
        running: count(&["running"]),
        completed: count(&["completed"]),
        failed: count(&["failed"]),
        cancelled: count(&["cancelled"]),
        expired: count(&["expired"]),
        finished_at: ends.and_then(|ends| ends.into_iter().max()),
    }
}
