//! No capacity or limit was passed at any moment: by the database's clock, or in the order of the journal.

use std::{collections::BTreeMap, ops::Range};

use super::evidence::{Evidence, Job};
use crate::faults::storm::{
    setup::{
        CONCURRENCY_LIMIT, CPUS, GPU_PARTS, GUARANTEED_GPUS, MAX_SLOTS, RATE_LIMIT, RATE_PERIOD_MICROS,
        TENANT_MAX_SLOTS,
    },
    workers::WORKERS,
};

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    [by_the_views(evidence).excesses("the views"), by_the_journal(evidence).excesses("the journal")].concat()
}

fn by_the_views(evidence: &Evidence) -> Usage {
    let mut usage = Usage::default();
    for job in evidence.jobs.values() {
        let attempts = evidence.attempts_of(job.id);
        for attempt in attempts {
            let open = attempt.assigned_at..attempt.finished_at;
            usage.hold_in_pool(job, &attempt.gpus, &open);
            // What a worker's last life left open is closed by a sweep, perhaps after its next life has begun.
            if !["lost", "released"].contains(&&*attempt.outcome) {
                usage.hold_on_worker(job, &attempt.worker, slots_of(&attempt.worker), &attempt.gpus, &open);
            }
            if job.queue == "paced" {
                usage.hold("the rate limit".into(), RATE_LIMIT, 1, &(open.start..open.start + RATE_PERIOD_MICROS));
            }
        }
        let kept_key = job.unique_key.as_ref().filter(|_| !job.script.is_edit);
        if let (Some(key), Some(first), Some(finished_at)) = (kept_key, attempts.first(), job.finished_at) {
            usage.hold(format!("the unique key {key}"), 1, 1, &(first.assigned_at..finished_at));
        }
    }
    usage
}

fn by_the_journal(evidence: &Evidence) -> Usage {
    let mut usage = Usage::default();
    for run in &evidence.runs {
        let (Some(job), Some(end)) = (evidence.jobs.get(&run.key.0), run.end) else { continue };
        usage.hold_on_worker(
            job,
            &format!("process {}", run.process),
            slots_of(&run.worker),
            &run.gpus,
            &(run.start..end),
        );
        // Limits count open assignments, and a worker that is cut off may still be running a lost one.
        if evidence.attempt_of(run).is_some_and(|attempt| attempt.outcome != "lost") {
            usage.hold_in_pool(job, &run.gpus, &(run.start..end));
            // After a take-over, several processes share the room of one name.
            usage.hold_on_worker(job, &run.worker, slots_of(&run.worker), &run.gpus, &(run.start..end));
        }
    }
    usage
}

fn slots_of(worker: &str) -> i64 {
    WORKERS.iter().find(|spec| spec.name == worker).map_or(0, |spec| spec.slots.into())
}

/// For each thing and its limit, the times at which its use changed, and by how much.
#[derive(Default)]
struct Usage(BTreeMap<(String, i64), Vec<(i64, i64)>>);

impl Usage {
    fn hold(&mut self, thing: String, limit: i64, amount: i64, during: &Range<i64>) {
        self.0.entry((thing, limit)).or_default().extend([(during.start, amount), (during.end, -amount)]);
    }

    fn hold_on_worker(&mut self, job: &Job, worker: &str, slots: i64, gpus: &[String], during: &Range<i64>) {
        self.hold(format!("the slots of {worker}"), slots, job.slots, during);
        if job.cpus > 0 {
            self.hold(format!("the cpus of {worker}"), CPUS.into(), job.cpus, during);
        }
        for gpu in gpus {
            self.hold(format!("the gpu {gpu} of {worker}"), GPU_PARTS, job.parts_of(gpu), during);
        }
        if let Some(daemon) = &job.daemon {
            self.hold(format!("the daemon {daemon} of {worker}"), 1, 1, during);
        }
    }

    fn hold_in_pool(&mut self, job: &Job, gpus: &[String], during: &Range<i64>) {
        if let Some(key) = &job.concurrency_key {
            self.hold(format!("the concurrency key {key}"), job.concurrency_limit, 1, during);
        }
        if job.queue == "limited" {
            self.hold("the queue's concurrency limit".into(), CONCURRENCY_LIMIT, 1, during);
        }
        if job.queue == "capped" {
            self.hold("the queue's maximum".into(), MAX_SLOTS, job.slots, during);
            self.hold(format!("the maximum of tenant {:?}", job.tenant), TENANT_MAX_SLOTS, job.slots, during);
        }
        if job.queue == "owner" {
            let parts = gpus.iter().map(|gpu| job.parts_of(gpu)).sum();
            self.hold("the guarantee".into(), GUARANTEED_GPUS * GPU_PARTS, parts, during);
        }
    }

    fn excesses(self, witness: &str) -> Vec<String> {
        let excess = |((thing, limit), mut changes): ((String, i64), Vec<(i64, i64)>)| {
            changes.sort_unstable();
            let mut used = 0;
            let (at, _) = changes.into_iter().find(|(_, change)| {
                used += change;
                used > limit
            })?;
            Some(format!("by {witness}, the use of {thing} was {used} of {limit} at {at}"))
        };
        self.0.into_iter().filter_map(excess).collect()
    }
}
