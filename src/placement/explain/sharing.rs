//! Verdicts on a job that waits for a quota, or for others to stop.

use serde_json::{Value, json};

use super::words::{list, units, verdict};
use crate::{
    ids::JobId,
    numbers::quantity,
    placement::{
        Measure, Obstacle, Reason, Verdict,
        rules::{
            Quota,
            quota::{self, Bound},
        },
        running::{Running, Terms, charge::thousandths},
    },
};

/// A job, or the least or most of a family, to be measured against its quotas.
#[derive(Clone, Copy)]
pub struct WaitingJob<'a> {
    pub terms: &'a Terms,
    pub members: u32,
    /// It stands for jobs of other amounts. `sql/views/demand.sql` adds each one's own to the verdict.
    pub amounts_vary: bool,
}

impl<'a> WaitingJob<'a> {
    fn bounds(self, running: &'a Running) -> impl Iterator<Item = Bound<'a>> {
        let account = running.ledger().and_then(|ledger| ledger.account(&self.terms.queue));
        account.into_iter().flat_map(move |account| quota::bounds(self.terms, self.members, account))
    }
}

pub fn over_quota(reached: Quota, job: WaitingJob<'_>, running: &Running) -> Verdict {
    let passed = job.bounds(running).filter(|bound| bound.quota == reached && bound.excess() > 0);
    let obstacle = match reached {
        Quota::Queue => Obstacle::MaxResources,
        Quota::Tenant => Obstacle::TenantMaxResources,
        Quota::Guarantee => Obstacle::Guarantee,
    };
    let standing = |bound: &Bound<'_>| format!("{} held of {}", show(bound.held), show(bound.most));
    on_quota(reached, job, passed.collect(), standing).because_of(Some(obstacle))
}

/// The verdict on a job that passes a quota whatever else runs.
pub fn above_quota(job: WaitingJob<'_>, running: &Running) -> Option<Verdict> {
    let alone = job.bounds(running).map(|bound| Bound { held: 0, ..bound });
    let mut passed: Vec<_> = alone.filter(|bound| bound.excess() > 0).collect();
    let reached = passed.first()?.quota;
    passed.retain(|bound| bound.quota == reached);
    let obstacle = match reached {
        Quota::Queue => Obstacle::AboveMaxResources,
        Quota::Tenant => Obstacle::AboveTenantMaxResources,
        Quota::Guarantee => Obstacle::AboveGuarantee,
    };
    let standing = |bound: &Bound<'_>| format!("{} in all", show(bound.most));
    Some(on_quota(reached, job, passed, standing).because_of(Some(obstacle)))
}

/// The verdict on a share by memory that has room only on units of which it would be too large a fraction.
pub fn only_on_small_units(job: WaitingJob<'_>, running: &Running) -> Option<Verdict> {
    let passed = job.bounds(running).find(|bound| bound.excess() > 0)?;
    let Verdict { reason, detail, shortfall, obstacle, .. } = over_quota(passed.quota, job, running);
    let detail = format!("the larger units have no room, and on a smaller one {detail}");
    Some(verdict(reason, detail, shortfall).because_of(obstacle))
}

/// It does not name the tenant, so that one verdict can serve a family of them.
fn on_quota(
    reached: Quota,
    job: WaitingJob<'_>,
    passed: Vec<Bound<'_>>,
    standing: fn(&Bound<'_>) -> String,
) -> Verdict {
    let amounts = passed.iter().map(|bound| match bound.measure {
        Measure::Resource(_) if job.amounts_vary => format!("{} ({})", bound.measure.name(), standing(bound)),
        _ => format!("{} ({}, {} needed)", bound.measure.name(), standing(bound), show(bound.asked)),
    });
    let (queue, amounts) = (&job.terms.queue, list(&amounts.collect::<Vec<_>>()));
    let detail = match reached {
        Quota::Queue => format!("queue {queue} would pass its max_resources of {amounts}"),
        Quota::Tenant => format!("its tenant would pass queue {queue}'s tenant_max_resources of {amounts}"),
        Quota::Guarantee => {
            format!("the jobs of queue {queue} that are not preemptible would pass its guarantee of {amounts}")
        }
    };
    let shortfall = passed.iter().map(|bound| (bound.measure.name(), units(thousandths(bound.excess()))));
    verdict(Reason::Quota, detail, Value::Object(shortfall.collect()))
}

fn show(steps: i128) -> String {
    quantity(thousandths(steps).approximate())
}

pub fn preempting(victims: impl Iterator<Item = JobId>) -> Verdict {
    let victims: Vec<_> = victims.map(|job| job.to_string()).collect();
    let detail = match victims.as_slice() {
        [] => "waits for the room that other jobs are leaving".to_owned(),
        [victim] => format!("waits for job {victim} to stop"),
        _ => format!("waits for jobs {} to stop", list(&victims)),
    };
    verdict(Reason::Preempting, detail, json!({}))
}

pub fn being_freed() -> Verdict {
    verdict(Reason::Busy, "waits for the room of jobs that have been told to stop".into(), json!({}))
}
