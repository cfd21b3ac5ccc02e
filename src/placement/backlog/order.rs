//! The order in which classes are taken: by priority, then the queue's turn, then the tenant's, then the lowest id.
//!
//! It is a tree of priority, queue, tenant, shape group (the tenant's classes of one shape) and class. Each node sorts
//! its children by their pass, then by their first job. A node that cannot be placed is parked with all below it, and
//! costs nothing until an event that it waits for.

use std::{collections::BTreeMap, sync::Arc};

use slab::Slab;

use super::{
    ClassKey, NodeKey, ShapeKey,
    parked::{Parked, WakeEvent},
    siblings::Siblings,
};
use crate::{
    ids::JobId,
    placement::{Map, Micros, Name, Pass, running::Terms},
};

const ROOT: NodeKey = 0;

/// The nodes from the top of the tree down to one class.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub priority: NodeKey,
    pub queue: NodeKey,
    pub tenant: NodeKey,
    pub shape_group: NodeKey,
    pub class: NodeKey,
}

/// The names of some classes' homes, and whether they may have more.
pub type GroupHomes = (Arc<[Name]>, bool);

/// What tells a node from its siblings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Branch {
    #[default]
    Root,
    Priority(i32),
    Name(Name),
    /// With the homes of its classes if they are hard sticky, so that full homes park them all at once, and with
    /// whether they are preemptible.
    ShapeGroup(ShapeKey, Option<GroupHomes>, Option<bool>),
    Class(ClassKey),
}

#[derive(Debug, Default)]
struct Node {
    parent: NodeKey,
    branch: Branch,
    pass: Pass,
    /// What counts in place of the pass if fairness goes by usage.
    usage: Pass,
    /// For a class, its first job.
    head: Option<JobId>,
    is_parked: bool,
    /// Where it stands in its parent's `awake`.
    entry: Option<(Pass, JobId)>,
    /// The children with a job that is not parked.
    awake: Siblings,
    children: u32,
    /// How many children have a job, parked or not.
    waiting: u32,
}

#[derive(Debug)]
pub struct Order {
    nodes: Slab<Node>,
    by_branch: Map<(NodeKey, Branch), NodeKey>,
    parked: Parked,
    /// How many groups of each shape are awake below each queue node.
    awake_groups: BTreeMap<(NodeKey, ShapeKey), u32>,
    goes_by_usage: bool,
}

impl Default for Order {
    fn default() -> Self {
        let nodes = Slab::from_iter([(ROOT, Node::default())]);
        Self {
            nodes,
            by_branch: Map::default(),
            parked: Parked::default(),
            awake_groups: BTreeMap::new(),
            goes_by_usage: false,
        }
    }
}

impl Order {
    /// Adds a class, so far without a job.
    pub fn insert(&mut self, terms: &Terms, shape: ShapeKey, class: ClassKey) -> Path {
        let level = self.child_or_new(ROOT, Branch::Priority(terms.priority));
        self.nodes[level].pass = -Pass::from(terms.priority);
        self.nodes[level].usage = -Pass::from(terms.priority);
        let queue = self.child_or_new(level, Branch::Name(terms.queue.clone()));
        let tenant = self.child_or_new(queue, Branch::Name(terms.tenant.clone()));
        let shape_group = self.child_or_new(tenant, Branch::ShapeGroup(shape, None, terms.preemptible));
        Path {
            priority: level,
            queue,
            tenant,
            shape_group,
            class: self.child_or_new(shape_group, Branch::Class(class)),
        }
    }

    /// Moves a class to the shape group for some homes, and returns its new path.
    pub fn move_to_group(&mut self, path: Path, shape: ShapeKey, terms: &Terms, homes: Option<GroupHomes>) -> Path {
        let shape_group = self.child_or_new(path.tenant, Branch::ShapeGroup(shape, homes, terms.preemptible));
        let class = self.child_or_new(shape_group, self.nodes[path.class].branch.clone());
        if class != path.class {
            self.set_head(class, self.nodes[path.class].head);
            self.set_head(path.class, None);
            self.remove(path.class);
        }
        Path { shape_group, class, ..path }
    }

    fn child_or_new(&mut self, parent: NodeKey, branch: Branch) -> NodeKey {
        *self.by_branch.entry((parent, branch.clone())).or_insert_with(|| {
            self.nodes[parent].children += 1;
            self.nodes.insert(Node { parent, branch, ..Node::default() })
        })
    }

    /// Removes a class that has no job, and the nodes that were there for it alone.
    pub fn remove(&mut self, mut key: NodeKey) {
        while key != ROOT && self.nodes[key].children == 0 {
            let node = self.nodes.remove(key);
            self.parked.unpark(key);
            self.by_branch.remove(&(node.parent, node.branch));
            key = node.parent;
            self.nodes[key].children -= 1;
        }
    }

    pub fn priority_node(&self, priority: i32) -> Option<NodeKey> {
        self.by_branch.get(&(ROOT, Branch::Priority(priority))).copied()
    }

    /// The queue below a priority, or the tenant below a queue.
    pub fn named_child(&self, parent: NodeKey, name: &Name) -> Option<NodeKey> {
        self.by_branch.get(&(parent, Branch::Name(name.clone()))).copied()
    }

    /// How many of a node's children have a job, parked or not.
    pub fn waiting(&self, key: NodeKey) -> u32 {
        self.nodes[key].waiting
    }

    /// The first class that is not parked.
    pub fn first(&self) -> Option<ClassKey> {
        let mut node = &self.nodes[ROOT];
        loop {
            node = &self.nodes[node.awake.first()?.2];
            if let Branch::Class(class) = node.branch {
                return Some(class);
            }
        }
    }

    /// The shapes that have a group awake below a queue node.
    pub fn awake_shapes(&self, queue: NodeKey) -> impl Iterator<Item = ShapeKey> {
        self.awake_groups.range((queue, 0)..(queue + 1, 0)).map(|(&(_, shape), _)| shape)
    }

    pub fn set_head(&mut self, class: NodeKey, head: Option<JobId>) {
        if self.nodes[class].head.is_some() != head.is_some() {
            self.count_waiting(class, head.is_some());
        }
        self.nodes[class].head = head;
        self.sort(class);
    }

    fn count_waiting(&mut self, mut key: NodeKey, has_job: bool) {
        while key != ROOT {
            key = self.nodes[key].parent;
            let waiting = &mut self.nodes[key].waiting;
            *waiting = if has_job { *waiting + 1 } else { *waiting - 1 };
            if *waiting != u32::from(has_job) {
                break;
            }
        }
    }

    pub fn set_pass(&mut self, key: NodeKey, pass: Pass) {
        self.nodes[key].pass = pass;
        self.sort(key);
    }

    pub fn set_usage(&mut self, key: NodeKey, usage: Pass) {
        self.nodes[key].usage = usage;
        self.sort(key);
    }

    /// Sorts by usage from now on, or by passes.
    pub fn go_by_usage(&mut self, goes_by_usage: bool) {
        if std::mem::replace(&mut self.goes_by_usage, goes_by_usage) != goes_by_usage {
            for key in self.nodes.iter().map(|(key, _)| key).collect::<Vec<_>>() {
                self.sort(key);
            }
        }
    }

    /// Passes over a node until any of the events.
    pub fn park(&mut self, key: NodeKey, events: Vec<WakeEvent>) {
        self.parked.park(key, events);
        self.nodes[key].is_parked = true;
        self.sort(key);
    }

    /// Takes a node back into the order.
    pub fn wake(&mut self, key: NodeKey) {
        if self.nodes[key].is_parked {
            self.parked.unpark(key);
            self.nodes[key].is_parked = false;
            self.sort(key);
        }
        // A shape group was parked for its first class, which this one may now precede.
        if let Branch::Class(_) = self.nodes[key].branch {
            self.wake(self.nodes[key].parent);
        }
    }

    pub fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    /// Wakes the nodes that wait for an event.
    pub fn wake_on(&mut self, event: &WakeEvent) {
        while let Some(key) = self.parked.waiting_for(event) {
            self.wake(key);
        }
    }

    pub fn wake_until(&mut self, now: Micros) {
        while let Some(time) = self.earliest_time().filter(|&time| time <= now) {
            self.wake_on(&WakeEvent::Time(time));
        }
    }

    pub fn wake_all(&mut self) {
        for key in self.parked.nodes() {
            self.wake(key);
        }
    }

    /// The earliest time that a parked node waits for.
    pub fn earliest_time(&self) -> Option<Micros> {
        self.parked.earliest_time()
    }

    /// Moves a node, and those above it, to where they now belong among their siblings.
    fn sort(&mut self, mut key: NodeKey) {
        while key != ROOT {
            let node = &mut self.nodes[key];
            let head = node.head.or_else(|| node.awake.first().map(|(_, job, _)| job));
            let pass = if self.goes_by_usage { node.usage } else { node.pass };
            let entry = head.filter(|_| !node.is_parked).map(|job| (pass, job));
            let (previous, parent) = (std::mem::replace(&mut node.entry, entry), node.parent);
            if entry == previous {
                return;
            }
            if let Branch::ShapeGroup(shape, ..) = node.branch
                && entry.is_some() != previous.is_some()
            {
                self.count_group((self.nodes[parent].parent, shape), entry.is_some());
            }
            let siblings = &mut self.nodes[parent].awake;
            if let Some((pass, job)) = previous {
                siblings.remove((pass, job, key));
            }
            if let Some((pass, job)) = entry {
                siblings.insert((pass, job, key));
            }
            key = parent;
        }
    }

    fn count_group(&mut self, place: (NodeKey, ShapeKey), is_awake: bool) {
        let count = self.awake_groups.entry(place).or_default();
        *count = if is_awake { *count + 1 } else { *count - 1 };
        if *count == 0 {
            self.awake_groups.remove(&place);
        }
    }
}
