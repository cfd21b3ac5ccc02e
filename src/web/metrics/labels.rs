//! Label values, of which there are only so many whatever names users make up.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

/// Stands for every name past a limit.
const OTHER: &str = "(other)";

const MOST_KINDS_BY_QUEUE: usize = 200;
const MOST_RESOURCES_BY_QUEUE: usize = 500;

pub(super) type Label = (&'static str, Arc<str>);

pub(super) struct Names {
    pub(super) pools: BoundedNames,
    pub(super) queues: BoundedNames,
    pub(super) resources: BoundedNames,
    kinds_by_queue: BoundedPairs,
    resources_by_queue: BoundedPairs,
}

impl Names {
    pub(super) fn queue_and_kind(&self, queue: &str, kind: &str) -> [Label; 2] {
        self.kinds_by_queue.labels([self.queues.label(queue), ("kind", escaped(kind))])
    }

    pub(super) fn with_resource(&self, [pool, queue]: &[Label; 2], resource: &str) -> [Label; 3] {
        let [queue, resource] = self.resources_by_queue.labels([queue.clone(), self.resources.label(resource)]);
        [pool.clone(), queue, resource]
    }
}

impl Default for Names {
    fn default() -> Self {
        Self {
            pools: BoundedNames::new("pool", 32),
            queues: BoundedNames::new("queue", 100),
            resources: BoundedNames::new("resource", 32),
            kinds_by_queue: BoundedPairs::new(MOST_KINDS_BY_QUEUE),
            resources_by_queue: BoundedPairs::new(MOST_RESOURCES_BY_QUEUE),
        }
    }
}

/// The first names to be seen keep their place, so that a series never changes its meaning.
pub(super) struct BoundedNames {
    key: &'static str,
    limit: usize,
    admitted: Mutex<HashMap<String, Arc<str>>>,
    other: Arc<str>,
}

impl BoundedNames {
    fn new(key: &'static str, limit: usize) -> Self {
        Self { key, limit, admitted: Mutex::default(), other: OTHER.into() }
    }

    pub(super) fn label(&self, name: &str) -> Label {
        let mut admitted = self.admitted.lock().unwrap_or_else(PoisonError::into_inner);
        let value = match admitted.get(name) {
            Some(value) => value,
            None if admitted.len() < self.limit => admitted.entry(name.to_owned()).or_insert(escaped(name)),
            None => &self.other,
        };
        (self.key, value.clone())
    }
}

/// Pairs have one limit, since the product of two would be no bound to speak of.
struct BoundedPairs {
    limit: usize,
    admitted: Mutex<HashSet<[Label; 2]>>,
}

impl BoundedPairs {
    fn new(limit: usize) -> Self {
        Self { limit, admitted: Mutex::default() }
    }

    /// The first label keeps its name when the pairs have run out.
    fn labels(&self, pair: [Label; 2]) -> [Label; 2] {
        let mut admitted = self.admitted.lock().unwrap_or_else(PoisonError::into_inner);
        if admitted.len() < self.limit {
            admitted.insert(pair.clone());
        }
        if admitted.contains(&pair) { pair } else { [pair[0].clone(), (pair[1].0, OTHER.into())] }
    }
}

/// The encoder writes label values as they are.
fn escaped(name: &str) -> Arc<str> {
    name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").into()
}
