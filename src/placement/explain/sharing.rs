//! Verdicts on a job that waits for a quota, or for others to stop.

use serde_json::{Value, json};

use super::words::{list, units, verdict};
use crate::{
    ids::JobId,
    numbers::quantity,
    placement::{
        Obstacle, Quantity, Reason, Verdict,
        rules::{Quota, quota},
        running::{Running, Terms},
    },
};

/// It does not name the tenant, so that one verdict can serve a family of them.
pub fn over_quota(reached: Quota, terms: &Terms, members: u32, running: &Running) -> Verdict {
    let account = running.ledger().and_then(|ledger| ledger.account(&terms.queue));
    let bounds = account.into_iter().flat_map(|account| quota::bounds(terms, members, account));
    let passed: Vec<_> = bounds.filter(|bound| bound.quota == reached && bound.excess() > 0).collect();
    let show = |thousandths: i128| quantity(Quantity(thousandths).approximate());
    let amounts = passed.iter().map(|bound| {
        format!(
            "{} ({} held of {}, {} needed)",
            bound.measure.name(),
            show(bound.held),
            show(bound.most),
            show(bound.asked)
        )
    });
    let (queue, amounts) = (&terms.queue, list(&amounts.collect::<Vec<_>>()));
    let (detail, obstacle) = match reached {
        Quota::Queue => (format!("queue {queue} would pass its max_resources of {amounts}"), Obstacle::MaxResources),
        Quota::Tenant => (
            format!("its tenant would pass queue {queue}'s tenant_max_resources of {amounts}"),
            Obstacle::TenantMaxResources,
        ),
        Quota::Guarantee => (
            format!("the jobs of queue {queue} that are not preemptible would pass its guarantee of {amounts}"),
            Obstacle::Guarantee,
        ),
    };
    let shortfall = passed.iter().map(|bound| (bound.measure.name(), units(Quantity(bound.excess()))));
    verdict(Reason::Quota, detail, Value::Object(shortfall.collect())).because_of(Some(obstacle))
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
