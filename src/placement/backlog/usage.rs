//! Fairness by usage: of the queues at one priority, and of a queue's tenants, the one that holds the least goes next.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use super::{Class, NodeKey, order::Order};
use crate::placement::{
    Name,
    fleet::{Room, WorkerStateManager},
    running::{Account, Running},
};

/// A queue, or one of its tenants.
type Owner = (Name, Option<Name>);

#[derive(Debug, Default)]
pub struct Usage {
    /// The node of each owner at each priority, with the number of classes below it.
    nodes: BTreeMap<Owner, BTreeMap<NodeKey, u32>>,
    outdated: BTreeSet<Owner>,
    /// All that the pool's live workers have, as of a version of their catalog.
    pool: Room,
    catalog_version: u64,
}

impl Usage {
    pub fn add_class(&mut self, class: &Class) {
        for (owner, node) in owners(class) {
            *self.nodes.entry(owner.clone()).or_default().entry(node).or_default() += 1;
            self.outdated.insert(owner);
        }
    }

    pub fn remove_class(&mut self, class: &Class) {
        for (owner, node) in owners(class) {
            let Some(nodes) = self.nodes.get_mut(&owner) else { continue };
            if let Some(classes @ 2..) = nodes.remove(&node) {
                nodes.insert(node, classes - 1);
            } else if nodes.is_empty() {
                self.nodes.remove(&owner);
                self.outdated.remove(&owner);
            }
        }
    }

    /// Brings the order in line with what is held.
    pub fn update(&mut self, running: &mut Running, fleet: &WorkerStateManager, order: &mut Order) {
        if mem::replace(&mut self.catalog_version, fleet.catalog_version()) != fleet.catalog_version() {
            self.pool = fleet.catalog().total();
            self.outdated.extend(self.nodes.keys().cloned());
        }
        for (queue, tenant) in running.take_changed() {
            self.outdated.extend([(queue.clone(), None), (queue, Some(tenant))]);
        }
        for owner in mem::take(&mut self.outdated) {
            let Some(nodes) = self.nodes.get(&owner) else { continue };
            let account = running.ledger().and_then(|ledger| ledger.account(&owner.0));
            let usage = account.map_or(0.0, |account| self.usage(account, owner.1.as_deref()));
            // Floats that are not negative sort as their bits do. The last 16 are rounded off, so three thirds tie with 1.
            let rounded = (usage.to_bits() + (1 << 15)) >> 16;
            nodes.keys().for_each(|&node| order.set_usage(node, rounded.into()));
        }
    }

    fn usage(&self, account: &Account, tenant: Option<&str>) -> f64 {
        match tenant {
            None => account.held.staying.largest_fraction(&self.pool, account.settings.weight.max(1)),
            Some(tenant) => account.of_tenant(tenant).map_or(0.0, |held| held.staying.largest_fraction(&self.pool, 1)),
        }
    }
}

fn owners(class: &Class) -> [(Owner, NodeKey); 2] {
    let (queue, tenant) = (&class.terms.queue, &class.terms.tenant);
    [((queue.clone(), None), class.path.queue), ((queue.clone(), Some(tenant.clone())), class.path.tenant)]
}
