//! How much is known of each family of classes, and how much more to read.
//!
//! A large family is known only up to some job. One class, the stand-in, takes the place of all the jobs from there on. It
//! comes no later in the order than any of them, and fits wherever one does. So a round that passes it over could have
//! placed none of them, and a round that would place it stops until more is read.

use std::collections::{BTreeMap, BTreeSet};

use super::{ClassKey, ShapeKey};
use crate::placement::{FamilyId, FamilyRead, MAX_PLACEMENTS, Map, Micros, Place};

/// The most jobs in one read. Reads grow to this while they find nothing that can start.
const LONGEST_READ: usize = 10_000;

/// The jobs of a family from some place on. Their classes may be unknown.
#[derive(Clone, Copy, Debug)]
pub struct Rest {
    pub from: Place,
    /// When the first of them became ready.
    pub ready_at: Micros,
    pub stand_in: ClassKey,
    /// If amounts vary, the shape with the most that a job may ask for.
    pub largest: Option<ShapeKey>,
    /// If amounts vary, the shape of the first of them.
    pub first: Option<ShapeKey>,
}

#[derive(Debug)]
struct ClassCount {
    classes: usize,
    /// With more classes than this, the family has grown by arrivals that no round needed.
    allowance: usize,
}

#[derive(Debug, Default)]
struct Pace {
    /// A round has stopped at the stand-in.
    is_reached: bool,
    /// How many classes the latest applied plan emptied.
    used_up: usize,
    /// How many jobs were read since a plan last emptied a class.
    read_in_vain: usize,
}

#[derive(Debug, Default)]
pub struct Families {
    counts: Map<FamilyId, ClassCount>,
    rests: BTreeMap<FamilyId, (Rest, Pace)>,
    overgrown: BTreeSet<FamilyId>,
}

impl Families {
    pub fn rest(&self, family: FamilyId) -> Option<Rest> {
        self.rests.get(&family).map(|(rest, _)| *rest)
    }

    pub fn rests(&self) -> impl Iterator<Item = Rest> {
        self.rests.values().map(|(rest, _)| *rest)
    }

    /// Records a read of `jobs` jobs and what is left after it, and returns the rest that this replaces.
    pub fn advance(&mut self, family: FamilyId, jobs: usize, rest: Option<Rest>) -> Option<Rest> {
        let (old, pace) = self.rests.remove(&family).unzip();
        let Pace { is_reached, used_up, read_in_vain } = pace.unwrap_or_default();
        let pace = Pace { is_reached: false, used_up, read_in_vain: read_in_vain + if is_reached { jobs } else { 0 } };
        self.rests.extend(rest.map(|rest| (family, (rest, pace))));
        old
    }

    /// Makes way for classes that were asked for.
    pub fn expect(&mut self, family: FamilyId, classes: usize) {
        if let Some(known) = self.counts.get_mut(&family) {
            known.allowance = 2 * family.few_classes().max(known.classes + classes);
        } else if classes > family.few_classes() {
            self.counts.insert(family, ClassCount { classes: 0, allowance: 2 * family.few_classes().max(classes) });
        }
    }

    pub fn add_class(&mut self, family: FamilyId) {
        let Some(variety) = family.variety() else { return };
        let known =
            self.counts.entry(family).or_insert(ClassCount { classes: 0, allowance: 2 * variety.few_classes() });
        known.classes += 1;
        if known.classes > known.allowance {
            self.overgrown.insert(family);
        }
    }

    pub fn remove_class(&mut self, family: FamilyId) {
        let Some(known) = self.counts.get_mut(&family) else { return };
        known.classes -= 1;
        if known.classes == 0 {
            self.counts.remove(&family);
            self.overgrown.remove(&family);
        }
    }

    /// Takes it that a round has stopped at a family's stand-in.
    pub fn reach(&mut self, family: FamilyId) {
        self.rests.entry(family).and_modify(|(_, pace)| pace.is_reached = true);
    }

    /// Records the family of each class that an applied plan emptied.
    pub fn record_used_up(&mut self, families: impl Iterator<Item = FamilyId>) {
        if self.rests.is_empty() {
            return;
        }
        self.rests.values_mut().for_each(|(_, pace)| pace.used_up = 0);
        for family in families {
            self.rests.entry(family).and_modify(|(_, pace)| (pace.used_up, pace.read_in_vain) = (pace.used_up + 1, 0));
        }
    }

    /// The families whose classes are to be forgotten.
    pub fn take_overgrown(&mut self) -> BTreeSet<FamilyId> {
        std::mem::take(&mut self.overgrown)
    }

    /// The reads that rounds wait for, and those that keep ahead of the rounds.
    pub fn wanted_reads(&self) -> impl Iterator<Item = FamilyRead> {
        self.rests.iter().filter_map(|(family, (rest, pace))| {
            let classes = self.counts.get(family).map_or(0, |known| known.classes);
            let supply = (4 * pace.used_up).min(2 * MAX_PLACEMENTS);
            let count = supply.max(2 * pace.read_in_vain).clamp(FamilyRead::FEWEST as usize, LONGEST_READ) as u32;
            (pace.is_reached || classes <= supply / 2).then_some(FamilyRead { from: rest.from, count })
        })
    }
}
