//! Reports that wait to be sent, and how they form lists.

use std::collections::{BTreeMap, VecDeque};

use super::outcome::Outcome;
use crate::AssignmentId;

/// A quarter of 5,000 held jobs, so that reporting, placing and receiving overlap.
const LIST_COUNT: usize = 1250;
const LIST_BYTES: usize = 4 << 20;

pub(crate) struct Report {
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
    pub(super) fn take_list(&mut self) -> Vec<Report> {
        let mut list: Vec<Report> = Vec::with_capacity(self.reports.len().min(LIST_COUNT));
        let mut others = Vec::new();
        let mut bytes = 0;
        while list.len() < LIST_COUNT && bytes < LIST_BYTES {
            let Some(report) = self.reports.pop_front() else { break };
            if list.first().is_none_or(|first| first.can_share_call_with(&report)) {
                bytes += report.outcome.bytes();
                list.push(report);
            } else {
                others.push(report);
            }
        }
        others.into_iter().rev().for_each(|report| self.reports.push_front(report));
        self.bytes -= bytes;
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lists(outcomes: impl IntoIterator<Item = Outcome>) -> Vec<Vec<i64>> {
        let mut outbox = Outbox::default();
        for (id, outcome) in (1..).zip(outcomes) {
            outbox.push(Report { assignment: AssignmentId(id), outcome, may_be_locked: false });
        }
        let lists = std::iter::from_fn(|| Some(outbox.take_list()).filter(|list| !list.is_empty()));
        let ids = lists.map(|list| list.iter().map(|report| report.assignment.0).collect()).collect();
        assert_eq!(outbox.bytes(), 0);
        ids
    }

    #[test]
    fn reports_of_one_sort_share_a_list_and_the_oldest_goes_first() {
        let outcomes = [Outcome::failed("a"), Outcome::completed(1), Outcome::handed_back(), Outcome::failed("b")];
        assert_eq!(lists(outcomes), [vec![1, 4], vec![2], vec![3]]);
    }

    #[test]
    fn a_list_ends_at_its_count_or_its_bytes() {
        let sizes = |lists: Vec<Vec<i64>>| lists.iter().map(Vec::len).collect::<Vec<_>>();
        assert_eq!(sizes(lists((0..=LIST_COUNT).map(Outcome::completed))), [LIST_COUNT, 1]);
        assert_eq!(sizes(lists((0..3).map(|_| Outcome::completed("x".repeat(LIST_BYTES / 2))))), [2, 1]);
    }
}
