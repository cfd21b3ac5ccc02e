//! Which worker is a sticky job's home, and how a key comes to be bound to one.

use std::collections::BTreeSet;

use super::sticky::Home;
use crate::placement::{
    Anchor, Binding, Name, Stickiness,
    backlog::{Backlog, ClassKey, ShapeState},
    draft::Draft,
    fleet::WorkerStateManager,
};

/// The worker names that the sticky keys of the known classes are bound to.
#[derive(Debug, Default)]
pub struct Homes {
    bound: Draft<Name, Name>,
    classes: BTreeSet<(Name, ClassKey)>,
}

impl Homes {
    pub fn add_class(&mut self, class: ClassKey, backlog: &mut Backlog) {
        let Some(stickiness) = &backlog[class].stickiness else { return };
        self.classes.extend(stickiness.key().map(|key| (key.clone(), class)));
        backlog.rehome(class, self.name(stickiness).cloned().as_ref());
    }

    /// Also forgets its key, if no other class has it.
    pub fn remove_class(&mut self, key: Name, class: ClassKey) {
        self.classes.remove(&(key.clone(), class));
        if self.classes_with(&key).next().is_none() {
            self.bound.load(key, None);
        }
    }

    /// Records a binding from the database, if a known class has its key.
    pub fn load(&mut self, key: Name, worker: Option<Name>, backlog: &mut Backlog) {
        if self.classes_with(&key).next().is_some() && self.bound.load(key.clone(), worker.clone()) != worker {
            self.rehome_classes(&key, backlog);
        }
    }

    fn classes_with(&self, key: &Name) -> impl Iterator<Item = ClassKey> {
        self.classes.range((key.clone(), 0)..=(key.clone(), ClassKey::MAX)).map(|&(_, class)| class)
    }

    fn rehome_classes(&self, key: &Name, backlog: &mut Backlog) {
        self.classes_with(key).for_each(|class| backlog.rehome(class, self.bound.get(key)));
    }

    /// The name of a job's home.
    pub fn name<'a>(&'a self, stickiness: &'a Stickiness) -> Option<&'a Name> {
        match &stickiness.anchor {
            Anchor::Key(key) => self.bound.get(key),
            Anchor::Worker(name) => Some(name),
        }
    }

    pub fn home(&self, stickiness: &Stickiness, state: &ShapeState, fleet: &WorkerStateManager) -> Home {
        Home::named(self.name(stickiness).map(|name| &**name), &state.shape, &state.need, fleet)
    }

    /// Binds a key after one of its jobs was placed on `worker`.
    pub fn bind(&mut self, key: Name, home: Home, worker: &Name, backlog: &mut Backlog) {
        if let Home::Anywhere | Home::Unfit(_) = home {
            self.bound.set(key.clone(), Some(worker.clone()));
            self.rehome_classes(&key, backlog);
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
            self.rehome_classes(&key, backlog);
        }
    }
}
