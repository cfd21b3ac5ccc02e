//! Reports that wait to be sent, and how they form batches.

use std::collections::{BTreeMap, VecDeque};

use super::outcome::Outcome;
use crate::AssignmentId;

/// A quarter of 5,000 held jobs, so that reporting, placing and receiving overlap.
const BATCH_COUNT: usize = 1250;
const BATCH_BYTES: usize = 4 << 20;

pub(super) struct Report {
    pub assignment: AssignmentId,
    pub outcome: Outcome,
    /// The handler's own transaction may still hold the assignment.
    pub may_be_locked: bool,
}

impl Report {
    fn can_share_call_with(&self, other: &Self) -> bool {
        self.outcome.kind == other.outcome.kind && self.may_be_locked == other.may_be_locked
    }
}

#[derive(Default)]
pub(super) struct Outbox {
    reports: VecDeque<Report>,
    /// Those whose attempts have some of their log or progress still to send.
    withheld: BTreeMap<AssignmentId, Report>,
    bytes: usize,
}

impl Outbox {
    pub(super) fn push(&mut self, report: Report) {
        self.bytes += report.outcome.bytes();
        self.reports.push_back(report);
    }

    pub(super) fn withhold(&mut self, report: Report) {
        self.bytes += report.outcome.bytes();
        self.withheld.insert(report.assignment, report);
    }

    pub(super) fn take_withheld(&mut self, assignment: AssignmentId) -> Option<Report> {
        self.withheld.remove(&assignment).inspect(|report| self.bytes -= report.outcome.bytes())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The oldest report, with as many as can share its call.
    pub(super) fn take_batch(&mut self) -> Vec<Report> {
        let mut batch: Vec<Report> = Vec::with_capacity(self.reports.len().min(BATCH_COUNT));
        let mut others = Vec::new();
        let mut bytes = 0;
        while batch.len() < BATCH_COUNT && bytes < BATCH_BYTES {
            let Some(report) = self.reports.pop_front() else { break };
            if batch.first().is_none_or(|first| first.can_share_call_with(&report)) {
                bytes += report.outcome.bytes();
                batch.push(report);
            } else {
                others.push(report);
            }
        }
        others.into_iter().rev().for_each(|report| self.reports.push_front(report));
        self.bytes -= bytes;
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batches(outcomes: impl IntoIterator<Item = Outcome>) -> Vec<Vec<i64>> {
        let mut outbox = Outbox::default();
        for (id, outcome) in (1..).zip(outcomes) {
            outbox.push(Report { assignment: AssignmentId(id), outcome, may_be_locked: false });
        }
        let batches = std::iter::from_fn(|| Some(outbox.take_batch()).filter(|batch| !batch.is_empty()));
        let ids = batches.map(|batch| batch.iter().map(|report| report.assignment.0).collect()).collect();
        assert_eq!(outbox.bytes(), 0);
        ids
    }

    #[test]
    fn reports_of_one_sort_share_a_batch_and_the_oldest_goes_first() {
        let outcomes = [Outcome::failed("a"), Outcome::completed(1), Outcome::handed_back(), Outcome::failed("b")];
        assert_eq!(batches(outcomes), [vec![1, 4], vec![2], vec![3]]);
    }

    #[test]
    fn a_batch_ends_at_its_count_or_its_bytes() {
        let sizes = |batches: Vec<Vec<i64>>| batches.iter().map(Vec::len).collect::<Vec<_>>();
        assert_eq!(sizes(batches((0..=BATCH_COUNT).map(Outcome::completed))), [BATCH_COUNT, 1]);
        assert_eq!(sizes(batches((0..3).map(|_| Outcome::completed("x".repeat(BATCH_BYTES / 2))))), [2, 1]);
    }
}
