//! Every check at once.

use super::{batches, edits, evidence::Evidence, jobs, limits, preemptions, records, runs};

/// A sentence for each broken promise.
pub fn violations(evidence: &Evidence) -> Vec<String> {
    [jobs::check, runs::check, limits::check, records::check, batches::check, edits::check, preemptions::check]
        .iter()
        .flat_map(|check| check(evidence))
        .collect()
}
