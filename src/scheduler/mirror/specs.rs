//! The specs of recent classes. On a quiet database each job finds its class forgotten, and describing it again
//! would be a good part of that job's wait.

use std::collections::HashMap;

use crate::{ids::ClassId, placement::ClassSpec, store::scheduler::classes::Description};

const KEPT: usize = 256;

/// Never out of date, because a class is the hash of its spec.
#[derive(Default)]
pub(super) struct RecentSpecs(HashMap<ClassId, ClassSpec>);

impl RecentSpecs {
    pub(super) fn has(&self, class: ClassId) -> bool {
        self.0.contains_key(&class)
    }

    pub(super) fn describe(&self, class: ClassId) -> Option<Description> {
        self.0.get(&class).map(|spec| Description { spec: spec.clone(), home: None })
    }

    /// Leaves out a class with a sticky key, whose description includes a home that can change.
    pub(super) fn keep(&mut self, class: ClassId, spec: &ClassSpec) {
        if spec.sticky_key.is_none() && !self.has(class) {
            if self.0.len() >= KEPT {
                self.0.clear();
            }
            self.0.insert(class, spec.clone());
        }
    }
}
