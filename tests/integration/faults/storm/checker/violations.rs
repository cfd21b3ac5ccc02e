//! Every check at once.

use super::{batches, checkpoints, edits, evidence::Evidence, jobs, limits, preemptions, records, runs, service};

/// The quick ones come first, since a forgery is judged only until it has been found out.
const CHECKS: [fn(&Evidence) -> Vec<String>; 9] = [
    service::check,
    edits::check,
    preemptions::check,
    batches::check,
    checkpoints::check,
    records::check,
    runs::check,
    limits::check,
    jobs::check,
];

/// A sentence for each broken promise.
pub fn violations(evidence: &Evidence) -> impl Iterator<Item = String> {
    evidence.overdrawn.iter().cloned().chain(CHECKS.iter().flat_map(move |check| check(evidence)))
}
