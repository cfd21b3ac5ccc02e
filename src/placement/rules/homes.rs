//! Which worker is a sticky job's home, and how a key comes to be bound to one.

use std::collections::BTreeSet;

use super::sticky::{Anchor, Home, Stickiness, Unfit};
use crate::placement::{
    Binding, Name, Shape,
    backlog::{Backlog, ClassKey},
    draft::Draft,
    fleet::{Room, WorkerStateManager},
};

/// The worker names that the sticky keys of the known classes are bound to.
#[derive(Debug, Default)]
pub struct Homes {
    bound: Draft<Name, Name>,
    classes: BTreeSet<(Name, ClassKey)>,
}

impl Homes {
    /// Takes in a new class.
    pub fn admit(&mut self, class: ClassKey, backlog: &mut Backlog) {
        let Some(stickiness) = &backlog[class].stickiness else { return };
        self.classes.extend(stickiness.key().map(|key| (key.clone(), class)));
        backlog.rehome(class, self.name(stickiness).cloned().as_ref());
    }

    /// Lets go of a class, and forgets its key if no other has it.
    pub fn dismiss(&mut self, key: Name, class: ClassKey) {
        self.classes.remove(&(key.clone(), class));
        if self.classes_with(&key).next().is_none() {
            self.bound.load(key, None);
        }
    }

    /// Records a binding from the database, if a known class has its key.
    pub fn load(&mut self, key: Name, worker: Option<Name>, backlog: &mut Backlog) {
        if self.classes_with(&key).next().is_some() && self.bound.load(key.clone(), worker.clone()) != worker {
            self.announce(&key, backlog);
        }
    }

    fn classes_with(&self, key: &Name) -> impl Iterator<Item = ClassKey> {
        self.classes.range((key.clone(), 0)..=(key.clone(), ClassKey::MAX)).map(|&(_, class)| class)
    }

    fn announce(&self, key: &Name, backlog: &mut Backlog) {
        self.classes_with(key).for_each(|class| backlog.rehome(class, self.bound.get(key)));
    }

    /// The name of a job's home.
    pub fn name<'a>(&'a self, stickiness: &'a Stickiness) -> Option<&'a Name> {
        match &stickiness.anchor {
            Anchor::Key(key) => self.bound.get(key),
            Anchor::Worker(name) => Some(name),
        }
    }

    pub fn judge(&self, stickiness: &Stickiness, shape: &Shape, need: &Room, fleet: &WorkerStateManager) -> Home {
        let Some(name) = self.name(stickiness) else { return Home::Anywhere };
        let Some(key) = fleet.named(name) else { return Home::Unfit(Unfit::Offline) };
        match &fleet[key] {
            worker if !worker.spec.matches(shape) => Home::Unfit(Unfit::Mismatched),
            worker if worker.seats(need) > 0 => Home::Eligible(key),
            worker if worker.size.seats(need) == 0 => Home::Unfit(Unfit::TooSmall),
            worker if !worker.is_ready() => Home::Unfit(Unfit::NotReady),
            _ => Home::Full(key),
        }
    }

    /// Binds a key after one of its jobs was placed on `worker`.
    pub fn settle(&mut self, key: Name, home: Home, worker: &Name, backlog: &mut Backlog) {
        if let Home::Anywhere | Home::Unfit(_) = home {
            self.bound.set(key.clone(), Some(worker.clone()));
            self.announce(&key, backlog);
        } else {
            self.bound.set(key.clone(), self.bound.get(&key).cloned());
        }
    }

    pub fn bindings(&self) -> Vec<Binding> {
        let bound = self.bound.touched().filter_map(|(key, worker)| Some((key, worker?)));
        bound.map(|(key, worker)| Binding { sticky_key: key.to_string(), worker: worker.to_string() }).collect()
    }

    pub fn keep(&mut self) {
        self.bound.keep();
    }

    pub fn undo(&mut self, backlog: &mut Backlog) {
        for key in self.bound.undo() {
            self.announce(&key, backlog);
        }
    }
}
