//! No stale attempt wrote a log, progress or checkpoint.

use super::evidence::Evidence;

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let mut violations = Vec::new();
    for write in &evidence.writes {
        let attempts = evidence.attempts_of(write.job_id);
        let author = attempts.iter().find(|attempt| attempt.key() == (write.job_id, write.attempt, write.member));
        // A report notes its time before it waits for a write under way. The sweep of lost attempts never waits.
        let after_its_end = author.is_none_or(|author| author.outcome == "lost" && write.at > author.finished_at);
        let after_a_successor = attempts.iter().any(|next| next.number > write.attempt && next.assigned_at < write.at);
        if after_its_end || after_a_successor {
            violations.push(format!("a stale attempt wrote a {}: {write:?}", write.what));
        }
    }
    violations
}
