//! The known classes, kept in step with their order.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ops::Index,
    sync::Arc,
};

use slab::Slab;

use super::{Class, ClassKey, ShapeKey, WakeEvent, families::Families, order::Order, turns::Turns, usage::Usage};
use crate::{
    ids::{ClassId, JobId},
    placement::{
        ClassRead, ClassSpec, Fairness, FamilyId, MAX_PLACEMENTS, Map, Name, QueueItem, Stickiness, fleet::WorkerKey,
        running::Terms,
    },
};

#[derive(Debug, Default)]
pub struct Backlog {
    pub order: Order,
    pub turns: Turns,
    /// Set if fairness goes by usage. Nobody then pays for a turn.
    pub usage: Option<Usage>,
    pub families: Families,
    classes: Slab<Class>,
    by_id: Map<ClassId, ClassKey>,
    /// The classes whose first job has not been read.
    unread_heads: BTreeSet<ClassKey>,
    /// The classes that the latest applied plan took jobs from.
    taken: BTreeSet<ClassKey>,
    /// The classes of which a round needed more than is in memory, because of jobs that have held room.
    cut_short: BTreeSet<ClassKey>,
}

impl Backlog {
    /// Follows new settings.
    pub fn set_fairness(&mut self, fairness: Fairness) {
        self.order.go_by_usage(fairness == Fairness::Usage);
        self.usage = (fairness == Fairness::Usage).then(|| {
            let mut usage = Usage::default();
            self.classes.iter().for_each(|(_, class)| usage.add_class(class));
            usage
        });
    }

    /// Exchanges the shape and the terms that a class is judged by. It keeps its place in the order.
    pub fn exchange(&mut self, key: ClassKey, shape: &mut ShapeKey, terms: &mut Arc<Terms>) {
        std::mem::swap(&mut self.classes[key].shape, shape);
        std::mem::swap(&mut self.classes[key].terms, terms);
    }

    pub fn find(&self, id: ClassId) -> Option<ClassKey> {
        self.by_id.get(&id).copied()
    }

    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        self.classes.iter().map(|(_, class)| class)
    }

    /// The classes of a family, but for its stand-in.
    pub fn classes_of(&self, family: FamilyId) -> Vec<ClassKey> {
        let of_family = self.classes.iter().filter(|(_, class)| FamilyId::of(class.id) == family && !class.is_stand_in);
        of_family.map(|(key, _)| key).collect()
    }

    /// Adds a class of which nothing has been read.
    pub fn insert(&mut self, id: ClassId, spec: &ClassSpec, shape: ShapeKey) -> ClassKey {
        let key = self.insert_empty(id, spec, shape);
        self.by_id.insert(id, key);
        self.families.add_class(FamilyId::of(id));
        self.unread_from(key, JobId::from(0));
        key
    }

    /// Adds the class that stands for a family's jobs from `first` on.
    pub fn insert_stand_in(&mut self, family: FamilyId, spec: &ClassSpec, shape: ShapeKey, first: JobId) -> ClassKey {
        let key = self.insert_empty(family.start(), spec, shape);
        self.classes[key].is_stand_in = true;
        self.unread_from(key, first);
        key
    }

    fn insert_empty(&mut self, id: ClassId, spec: &ClassSpec, shape: ShapeKey) -> ClassKey {
        let key = self.classes.vacant_key();
        let terms = Terms::of_class(spec);
        let class = Class {
            id,
            shape,
            own_shape: shape,
            path: self.order.insert(&terms, shape, key),
            stickiness: Stickiness::of(spec),
            concurrency_limit: spec.concurrency_limit,
            terms: Arc::new(terms),
            is_claimant: false,
            claimed_at: None,
            is_stand_in: false,
            items: VecDeque::new(),
            failed_on: BTreeMap::new(),
            unread: None,
            taken: 0,
        };
        self.turns.restore_passes(&class, &mut self.order);
        self.usage.iter_mut().for_each(|usage| usage.add_class(&class));
        self.classes.insert(class)
    }

    /// Forgets a class, with whatever items it has.
    pub fn remove(&mut self, key: ClassKey) -> Class {
        self.edit(key, |class| (class.items, class.unread) = (VecDeque::new(), None));
        let class = self.classes.remove(key);
        if !class.is_stand_in {
            self.by_id.remove(&class.id);
            self.families.remove_class(FamilyId::of(class.id));
        }
        self.taken.remove(&key);
        self.cut_short.remove(&key);
        self.usage.iter_mut().for_each(|usage| usage.remove_class(&class));
        self.order.remove(class.path.class);
        class
    }

    /// Takes the items from an id on as not read.
    pub fn unread_from(&mut self, key: ClassKey, from: JobId) {
        self.edit(key, |class| {
            class.items.truncate(class.items.partition_point(|item| item.job < from));
            class.failed_on.split_off(&from);
            class.unread = Some(class.unread.map_or(from, |unread| unread.min(from)));
        });
    }

    /// Adds what a read found.
    pub fn extend(&mut self, key: ClassKey, items: Vec<QueueItem>, more: bool) {
        self.cut_short.remove(&key);
        self.edit(key, |class| {
            let after_last = items.last().map(|item| i64::from(item.job).checked_add(1).map(JobId::from));
            class.unread = after_last.unwrap_or(class.unread).filter(|_| more);
            class.items.extend(items);
        });
    }

    /// Records the name of the worker that a job last failed on, if the job has been read.
    pub fn note_failure(&mut self, key: ClassKey, job: JobId, worker: Name) {
        let class = &mut self.classes[key];
        class.failed_on.extend(class.position(job).map(|_| (job, worker)));
    }

    /// Takes a class's first job, and charges its queue and tenant a turn.
    pub fn take_head(&mut self, key: ClassKey, queue_weight: u32) {
        if self.usage.is_none() {
            self.turns.take(&self.classes[key], queue_weight, &mut self.order);
        }
        self.take_out(key, 0);
    }

    /// Takes the job at a position in its class, without a turn.
    pub fn take_out(&mut self, key: ClassKey, position: usize) -> QueueItem {
        let item = self.classes[key].items[position];
        self.edit(key, |class| _ = class.items.remove(position));
        item
    }

    pub fn put_back(&mut self, key: ClassKey, item: QueueItem) {
        self.edit(key, |class| class.items.insert(class.items.partition_point(|other| other.job < item.job), item));
    }

    /// Asks for more of a class's items, however many are in memory.
    pub fn read_further(&mut self, key: ClassKey) {
        self.cut_short.insert(key);
    }

    fn edit(&mut self, key: ClassKey, change: impl FnOnce(&mut Class)) {
        let class = &mut self.classes[key];
        let before = (class.head(), class.first_id());
        change(class);
        if before == (class.head(), class.first_id()) {
            return;
        }
        if class.items.is_empty() && class.unread.is_some() && !class.is_stand_in {
            self.unread_heads.insert(key);
        } else if before.0.is_none() {
            self.unread_heads.remove(&key);
        }
        self.order.set_head(class.path.class, class.first_id());
        self.order.wake(class.path.class);
        self.set_claimant(key, false);
    }

    /// Takes it that a class has these homes now.
    pub fn rehome(&mut self, key: ClassKey, names: &[Name]) {
        let class = &mut self.classes[key];
        if let Some(sticky) = class.stickiness.as_ref().filter(|sticky| sticky.hard) {
            let homes = (!names.is_empty()).then(|| (names.into(), names.len() < sticky.homes));
            class.path = self.order.move_to_group(class.path, class.own_shape, &class.terms, homes);
        }
        self.order.wake(class.path.class);
        // It may have been passed over for having no job awake that is within its guarantee.
        self.order.wake(class.path.queue);
        self.set_claimant(key, false);
    }

    /// Records whether a class asks for a reservation. When it stops, those that waited behind it may ask.
    pub fn set_claimant(&mut self, key: ClassKey, is_claimant: bool) {
        if std::mem::replace(&mut self.classes[key].is_claimant, is_claimant) && !is_claimant {
            self.order.wake_on(&WakeEvent::ClaimEnds);
        }
    }

    /// Records where a class asks for its reservation. When that changes, those that waited behind it may ask.
    pub fn set_claimed_at(&mut self, key: ClassKey, home: Option<WorkerKey>) {
        let class = &mut self.classes[key];
        if std::mem::replace(&mut class.claimed_at, home) != home && class.is_claimant {
            self.order.wake_on(&WakeEvent::ClaimEnds);
        }
    }

    /// Records the class of each job in an applied plan, and returns the classes that it emptied.
    pub fn record_taken(&mut self, classes: impl Iterator<Item = ClassKey>) -> Vec<ClassKey> {
        for key in std::mem::take(&mut self.taken) {
            self.classes[key].taken = 0;
        }
        for key in classes {
            self.classes[key].taken += 1;
            if self.classes[key].taken == 1 {
                self.taken.insert(key);
                self.classes[key].forget_failures_of_taken_jobs();
            }
        }
        let emptied = self.taken.iter().copied().filter(|&key| self.classes[key].first_id().is_none());
        let emptied: Vec<_> = emptied.collect();
        self.families.record_used_up(emptied.iter().map(|&key| FamilyId::of(self.classes[key].id)));
        emptied
    }

    /// The reads that find every class's first job, and that keep the classes being worked off supplied.
    pub fn wanted_reads(&self, free_slots: usize) -> Vec<ClassRead> {
        let readers = || self.unread_heads.union(&self.taken).filter(|key| !self.cut_short.contains(*key));
        let slots_each = free_slots.min(MAX_PLACEMENTS) / readers().count().max(1);
        let read = |class: &Class, count: usize| {
            class.unread.filter(|_| count > 0).map(|from| ClassRead { class: class.id, from, count: count as u32 })
        };
        let supplies = readers().filter_map(|&key| read(&self[key], self[key].items_wanted(slots_each)));
        let further = self.cut_short.iter().filter_map(|&key| read(&self[key], self[key].items_to_get_further()));
        supplies.chain(further).collect()
    }
}

impl Index<ClassKey> for Backlog {
    type Output = Class;

    fn index(&self, key: ClassKey) -> &Class {
        &self.classes[key]
    }
}
