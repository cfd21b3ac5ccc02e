//! Which workers are a sticky job's homes, and how a key comes to be bound to them.

use std::{collections::BTreeSet, slice};

use super::home::Home;
use crate::placement::{
    Anchor, Binding, Name, Stickiness,
    backlog::{Backlog, Class, ClassKey, ShapeState},
    draft::Draft,
    fleet::WorkerStateManager,
};

/// The worker names that the sticky keys of the known classes are bound to.
#[derive(Debug, Default)]
pub struct Homes {
    /// The oldest first.
    bound: Draft<Name, Vec<Name>>,
    classes: BTreeSet<(Name, ClassKey)>,
}

impl Homes {
    pub fn add_class(&mut self, class: ClassKey, backlog: &mut Backlog) {
        let Some(stickiness) = &backlog[class].stickiness else { return };
        self.classes.extend(stickiness.key().map(|key| (key.clone(), class)));
        let names = self.names(stickiness).to_vec();
        backlog.rehome(class, &names);
    }

    /// Also forgets its key, if no other class has it.
    pub fn remove_class(&mut self, key: Name, class: ClassKey) {
        self.classes.remove(&(key.clone(), class));
        if self.classes_with(&key).next().is_none() {
            self.bound.load(key, None);
        }
    }

    /// Records a binding from the database, if a known class has its key.
    pub fn load(&mut self, key: Name, workers: Vec<Name>, backlog: &mut Backlog) {
        if self.classes_with(&key).next().is_some() && self.bound_to(&key) != workers {
            self.bound.load(key.clone(), Some(workers));
            self.rehome_classes(&key, backlog);
        }
    }

    fn bound_to(&self, key: &Name) -> &[Name] {
        self.bound.get(key).map_or(&[], Vec::as_slice)
    }

    fn classes_with(&self, key: &Name) -> impl Iterator<Item = ClassKey> {
        self.classes.range((key.clone(), 0)..=(key.clone(), ClassKey::MAX)).map(|&(_, class)| class)
    }

    fn rehome_classes(&self, key: &Name, backlog: &mut Backlog) {
        self.classes_with(key).for_each(|class| backlog.rehome(class, self.bound_to(key)));
    }

    /// The names of a job's homes.
    pub fn names<'a>(&'a self, stickiness: &'a Stickiness) -> &'a [Name] {
        match &stickiness.anchor {
            Anchor::Key(key) => self.bound_to(key),
            Anchor::Worker(name) => slice::from_ref(name),
        }
    }

    pub fn home(&self, stickiness: &Stickiness, state: &ShapeState, fleet: &WorkerStateManager) -> Home {
        Home::among(self.names(stickiness), stickiness, &state.shape, &state.need, fleet)
    }

    /// How each home of a class stands.
    pub fn each<'a>(
        &'a self,
        class: &'a Class,
        state: &ShapeState,
        fleet: &WorkerStateManager,
    ) -> impl Iterator<Item = Home> {
        let names = class.stickiness.iter().flat_map(|stickiness| self.names(stickiness));
        names.map(|name| Home::named(name, &state.shape, &state.need, fleet))
    }

    /// Binds a class's key, if it has one, after a job was placed on `worker`. Says whether earlier homes changed.
    pub fn bind(
        &mut self,
        class: ClassKey,
        home: Home,
        worker: &Name,
        state: &ShapeState,
        fleet: &WorkerStateManager,
        backlog: &mut Backlog,
    ) -> bool {
        let Some(sticky @ Stickiness { anchor: Anchor::Key(key), .. }) = &backlog[class].stickiness else {
            return false;
        };
        let (key, mut names) = (key.clone(), self.bound_to(key).to_vec());
        let (is_new, had_homes) = (home == Home::Anywhere && !names.contains(worker), !names.is_empty());
        if is_new {
            let excess = (names.len() + 1).saturating_sub(sticky.homes);
            let is_replaced = |name: &mut Name| !Home::named(name, &state.shape, &state.need, fleet).is_kept(sticky);
            names.extract_if(.., is_replaced).take(excess).for_each(drop);
            names.push(worker.clone());
        }
        self.bound.set(key.clone(), Some(names));
        if is_new {
            self.rehome_classes(&key, backlog);
        }
        is_new && had_homes
    }

    /// Whether this round has given any key another home.
    pub fn have_changed(&self) -> bool {
        self.bound.changed().next().is_some()
    }

    pub fn bindings(&self) -> Vec<Binding> {
        let binding = |(key, names): (&Name, Option<&Vec<Name>>)| {
            Some(Binding { sticky_key: key.to_string(), workers: names?.iter().map(Name::to_string).collect() })
        };
        self.bound.touched().filter_map(binding).collect()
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
