//! What a storm exercised. A clean verdict says nothing of what never happened.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt::{self, Debug, Display},
};

use super::evidence::{Attempt, Evidence, Job};
use crate::faults::storm::{
    fault::Fault,
    journal::Run,
    service::Look,
    workers::{Runtime, WORKERS},
};

/// From so many faults on, each has gone round all the workers, and rare meetings are due as well.
const LONG_STORM: usize = 150;

pub struct Coverage {
    is_long: bool,
    totals: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    what: String,
    count: usize,
    due: Due,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Due {
    Always,
    InLongStorm,
}

impl Coverage {
    pub fn of(evidence: &Evidence) -> Self {
        let totals = vec![
            tally("jobs", evidence.jobs.values().map(|job| &job.state)),
            tally("attempts", evidence.attempts.iter().map(|attempt| &attempt.outcome)),
            tally("writes", evidence.writes.iter().map(|write| &write.what)),
            tally("handler runs", evidence.runs.iter().map(|run| run.runtime)),
            tally("faults", evidence.strikes.iter().map(|(fault, _)| fault)),
        ];
        let mut coverage = Self { is_long: evidence.strikes.len() >= LONG_STORM, totals, rows: Vec::new() };
        coverage.count_faults(evidence);
        coverage.count_features(evidence);
        coverage.count_work_by_runtime(evidence);
        coverage.count_upgrade(evidence);
        coverage
    }

    /// What a storm of this length should have had, and did not.
    pub fn gaps(&self) -> Vec<&str> {
        let missing = self.rows.iter().filter(|row| row.count == 0 && (row.due == Due::Always || self.is_long));
        missing.map(|row| &*row.what).collect()
    }

    fn add<T>(&mut self, due: Due, what: impl Into<String>, cases: impl IntoIterator<Item = T>) {
        self.rows.push(Row { what: what.into(), count: cases.into_iter().count(), due });
    }

    fn count_faults(&mut self, evidence: &Evidence) {
        for fault in Fault::ANY_TIME.into_iter().chain(Fault::OF_MIGRATION) {
            let strikes = || evidence.strikes.iter().filter(|(kind, _)| *kind == fault);
            self.add(Due::Always, format!("{fault:?}"), strikes());
            for runtime in runtimes().into_iter().filter(|_| Fault::OF_WORKERS.contains(&fault)) {
                let of_runtime = strikes().filter(|(_, struck)| *struck == Some(runtime));
                self.add(Due::InLongStorm, format!("  {fault:?} of {runtime:?}"), of_runtime);
            }
        }
    }

    fn count_features(&mut self, evidence: &Evidence) {
        type Test = fn(&Job) -> bool;
        let sorts: [(&str, Test); 12] = [
            ("after a failure", |job| job.script.failures > 0),
            ("as gangs", |job| job.members > 1),
            ("after their parents", |job| !job.parents.is_empty()),
            ("under a unique key", |job| job.unique_key.is_some() && !job.script.is_edit),
            ("under a concurrency limit", |job| job.concurrency_key.is_some() || job.queue == "limited"),
            ("under a rate limit", |job| job.queue == "paced"),
            ("under a maximum", |job| job.queue == "capped"),
            ("on a share of a GPU", |job| job.gpu_memory > 0 || job.gpus.fract() > 0.0),
            ("in their own transaction", |job| job.script.in_transaction),
            ("in a batch", |job| job.batch.is_some()),
            ("after a batch", |job| job.after_batch.is_some()),
            ("as edits", |job| job.script.is_edit),
        ];
        for (how, test) in sorts {
            let completed = evidence.jobs.values().filter(|job| job.state == "completed" && test(job));
            self.add(Due::Always, format!("jobs completed {how}"), completed);
        }
        let with_outcome = |outcome| evidence.attempts.iter().filter(move |attempt| attempt.outcome == outcome);
        self.add(Due::Always, "attempts preempted", with_outcome("preempted"));
        self.add(Due::Always, "attempts lost", with_outcome("lost"));
        self.add(Due::Always, "attempts resumed", evidence.runs.iter().filter(|run| run.resumed_from > Some(0)));
        self.add(Due::InLongStorm, "attempts completed beside a successor", completed_beside_a_successor(evidence));

        let looks = &evidence.service.looks;
        let revisions = |look: &Look| -> BTreeSet<usize> {
            look.endpoints.iter().filter_map(|it| evidence.jobs.get(&it.job_id)).map(|job| job.script.serial).collect()
        };
        self.add(Due::Always, "looks at the service", looks);
        self.add(Due::Always, "  during a roll-out", looks.iter().filter(|look| revisions(look).len() > 1));
        self.add(
            Due::Always,
            "revisions of the service that were up",
            BTreeSet::from_iter(looks.iter().flat_map(revisions)),
        );
    }

    fn count_work_by_runtime(&mut self, evidence: &Evidence) {
        for runtime in runtimes().into_iter().chain([Runtime::PreviousRelease]) {
            let runs = Vec::from_iter(judged_runs(evidence).filter(|(run, _)| run.runtime == runtime));
            let ended = |outcome| runs.iter().filter(move |(_, attempt)| attempt.outcome == outcome);
            self.add(Due::Always, format!("attempts completed by {runtime:?}"), ended("completed"));

            let mut add =
                |what: &str, cases: Vec<_>| self.add(Due::InLongStorm, format!("  {what} ({runtime:?})"), cases);
            add("on a GPU", ended("completed").filter(|(run, _)| !run.gpus.is_empty()).collect());
            add("went on though lost", ended("lost").filter(|(run, _)| run.end.is_some()).collect());
            if Runtime::SDKS.contains(&runtime) {
                let in_transaction =
                    |run: &Run| evidence.jobs.get(&run.key.0).is_some_and(|job| job.script.in_transaction);
                add("in their own transaction", ended("completed").filter(|(run, _)| in_transaction(run)).collect());
                add("resumed", ended("completed").filter(|(run, _)| run.resumed_from > Some(0)).collect());
                add("copies that got ready", runs.iter().filter(|(run, _)| run.ready.is_some()).collect());
            }
        }
    }

    fn count_upgrade(&mut self, evidence: &Evidence) {
        let at = evidence.migrated_at;
        let old = || judged_runs(evidence).filter(|(run, _)| run.runtime == Runtime::PreviousRelease).map(|(_, it)| it);
        let completed = || old().filter(|attempt| attempt.outcome == "completed");
        self.add(Due::Always, "  before the migration", completed().filter(|attempt| attempt.finished_at < at));
        self.add(Due::Always, "  after the migration", completed().filter(|attempt| attempt.assigned_at > at));
        self.add(Due::InLongStorm, "  preempted (PreviousRelease)", old().filter(|it| it.outcome == "preempted"));
        let across = old().filter(|attempt| (attempt.assigned_at..attempt.finished_at).contains(&at));
        self.add(Due::Always, "attempts open across the migration", across);
    }
}

impl Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.rows.iter().filter(|row| row.due == Due::Always || self.is_long);
        shown.try_for_each(|row| writeln!(out, "{:>8}  {}", row.count, row.what))?;
        write!(out, "{}", self.totals.join("\n"))
    }
}

fn runtimes() -> BTreeSet<Runtime> {
    WORKERS.iter().map(|spec| spec.runtime).collect()
}

fn judged_runs(evidence: &Evidence) -> impl Iterator<Item = (&Run, &Attempt)> {
    evidence.runs.iter().filter_map(|run| Some((run, evidence.attempt_of(run)?)))
}

/// Those during which the worker's name began to work in another process.
fn completed_beside_a_successor(evidence: &Evidence) -> impl Iterator<Item = &Run> {
    let mut seen = HashSet::new();
    let firsts = evidence.runs.iter().filter(|run| seen.insert((&run.worker, &run.process)));
    let firsts = BTreeSet::from_iter(firsts.map(|run| (&run.worker, run.start)));
    let completed = judged_runs(evidence).filter(|(_, attempt)| attempt.outcome == "completed").map(|(run, _)| run);
    completed.filter(move |run| {
        let next = firsts.range((&run.worker, run.start + 1)..).next();
        next.is_some_and(|&(worker, start)| *worker == run.worker && Some(start) < run.end)
    })
}

fn tally<T: Ord + Debug>(name: &str, items: impl Iterator<Item = T>) -> String {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    format!("{name}: {} {counts:?}", counts.values().sum::<usize>())
}
