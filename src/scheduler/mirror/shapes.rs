//! The shapes of recent classes. A shape costs more to describe than all else about a class, and many classes share one.

use std::collections::{HashMap, HashSet};

use crate::{
    ids::ClassId,
    placement::{ClassRead, FamilyId, Shape, Variety},
};

const KEPT: usize = 4_096;

/// Never out of date, because a class is a hash of what it holds.
#[derive(Default)]
pub(super) struct RecentShapes(HashMap<ClassId, Shape>);

impl RecentShapes {
    /// For each read, whether it is the first to need a shape that is not known.
    pub(super) fn missing(&mut self, reads: &[ClassRead]) -> Vec<bool> {
        if self.0.len() > KEPT {
            self.0.clear();
        }
        let mut asked = HashSet::new();
        reads.iter().map(|read| owner(read.class)).map(|key| !self.0.contains_key(&key) && asked.insert(key)).collect()
    }

    pub(super) fn keep(&mut self, class: ClassId, shape: Shape) {
        self.0.insert(owner(class), shape);
    }

    pub(super) fn of(&self, class: ClassId) -> Option<&Shape> {
        self.0.get(&owner(class))
    }
}

/// The start of the class's family if all of that has one shape.
fn owner(class: ClassId) -> ClassId {
    let family = FamilyId::of(class);
    match family.variety() {
        None | Some(Variety::Amounts) => class,
        Some(Variety::Priority | Variety::Tenant | Variety::Keys) => family.start(),
    }
}
