//! The service never had too many copies, listed only those that were ready and running, and settled in the end.
//!
//! `limits` finds two copies on one worker.

use std::collections::HashMap;

use super::evidence::Evidence;
use crate::faults::storm::service::{Endpoint, REPLICAS, Sightings};

/// A roll-out starts each new copy before it stops an old one.
const SPARES: usize = 1;

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let Sightings { looks, last_revision } = &evidence.service;
    let serving: HashMap<_, _> =
        evidence.runs.iter().filter(|run| run.ready.is_some()).map(|run| (run.key.0, run)).collect();
    let mut violations = Vec::new();
    for look in looks {
        if look.copies > REPLICAS + SPARES {
            violations.push(format!("the service had too many copies: {look:?}"));
        }
        for endpoint in &look.endpoints {
            let Some(run) = serving.get(&endpoint.job_id).filter(|run| run.ready < Some(look.ended)) else {
                violations.push(format!("a copy was listed before it was ready: {endpoint:?} in {look:?}"));
                continue;
            };
            if !endpoint.is_open || run.dismissed.is_some_and(|at| at < look.began) {
                violations.push(format!("a copy was listed after its stop: {run:?} in {look:?}"));
            }
            if endpoint.worker != run.worker || endpoint.address != Some(format!("{}/{}", run.key.0, run.process)) {
                violations.push(format!("a copy was listed at another's address: {run:?} in {look:?}"));
            }
        }
    }
    let is_latest =
        |endpoint: &&Endpoint| serving.get(&endpoint.job_id).is_some_and(|run| run.serial == *last_revision);
    let last = looks.last();
    if !last.is_some_and(|look| look.copies == REPLICAS && look.endpoints.iter().filter(is_latest).count() == REPLICAS)
    {
        violations.push(format!("the service did not settle on revision {last_revision}: {last:?}"));
    }
    violations
}
