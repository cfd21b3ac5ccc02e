//! The awake children of one node of the order.

use std::collections::BTreeSet;

use super::NodeKey;
use crate::{ids::JobId, placement::Pass};

type Entry = (Pass, JobId, NodeKey);

/// An ordered set that keeps its first entry apart. Most nodes have one child, and then never touch the tree.
#[derive(Debug, Default)]
pub struct Siblings {
    first: Option<Entry>,
    rest: BTreeSet<Entry>,
}

impl Siblings {
    pub fn first(&self) -> Option<Entry> {
        self.first
    }

    pub fn insert(&mut self, entry: Entry) {
        match self.first {
            None => self.first = Some(entry),
            Some(first) => {
                self.first = Some(first.min(entry));
                self.rest.insert(first.max(entry));
            }
        }
    }

    pub fn remove(&mut self, entry: Entry) {
        if self.first == Some(entry) {
            self.first = self.rest.pop_first();
        } else {
            self.rest.remove(&entry);
        }
    }
}
