//! A map whose changes can be listed, and then kept or undone.

use std::{borrow::Borrow, collections::BTreeMap, mem};

#[derive(Debug)]
pub struct Draft<K, V> {
    values: BTreeMap<K, V>,
    /// What each key that was set had before.
    before: BTreeMap<K, Option<V>>,
}

impl<K, V> Default for Draft<K, V> {
    fn default() -> Self {
        Self { values: BTreeMap::new(), before: BTreeMap::new() }
    }
}

impl<K: Clone + Ord, V: PartialEq> Draft<K, V> {
    pub fn values(&self) -> &BTreeMap<K, V> {
        &self.values
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.values.get(key)
    }

    /// Sets or removes a value for good, and returns the one it replaces.
    pub fn load(&mut self, key: K, value: Option<V>) -> Option<V> {
        match value {
            Some(value) => self.values.insert(key, value),
            None => self.values.remove(&key),
        }
    }

    /// Sets or removes a value until [`Self::undo`].
    pub fn set(&mut self, key: K, value: Option<V>) {
        let previous = self.load(key.clone(), value);
        self.before.entry(key).or_insert(previous);
    }

    /// Removes the values that are not wanted, until [`Self::undo`].
    pub fn retain(&mut self, is_wanted: impl Fn(&K, &V) -> bool) {
        let unwanted = self.values.iter().filter(|(key, value)| !is_wanted(key, value));
        for key in unwanted.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.set(key, None);
        }
    }

    /// The keys that were set, with their values now.
    pub fn touched(&self) -> impl Iterator<Item = (&K, Option<&V>)> {
        self.before.keys().map(|key| (key, self.values.get(key)))
    }

    /// The keys whose values differ from before, with their values now.
    pub fn changed(&self) -> impl Iterator<Item = (&K, Option<&V>)> {
        self.touched().filter(|(key, value)| self.before[*key].as_ref() != *value)
    }

    pub fn keep(&mut self) {
        self.before.clear();
    }

    /// Puts back every value that was set, and returns their keys.
    pub fn undo(&mut self) -> Vec<K> {
        let mut keys = Vec::new();
        for (key, value) in mem::take(&mut self.before) {
            self.load(key.clone(), value);
            keys.push(key);
        }
        keys
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for Draft<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(values: I) -> Self {
        Self { values: values.into_iter().collect(), before: BTreeMap::new() }
    }
}
