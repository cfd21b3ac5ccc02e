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
type Holder = (Name, Option<Name>);

#[derive(Debug, Default)]
pub struct Shares {
    /// The node of each holder at each priority, with the number of classes below it.
    nodes: BTreeMap<Holder, BTreeMap<NodeKey, u32>>,
    outdated: BTreeSet<Holder>,
    /// All that the pool's live workers have, as of a version of their catalog.
    pool: Room,
    catalog_version: u64,
}

impl Shares {
    pub fn add_class(&mut self, class: &Class) {
        for (holder, node) in holders(class) {
            *self.nodes.entry(holder.clone()).or_default().entry(node).or_default() += 1;
            self.outdated.insert(holder);
        }
    }

    pub fn remove_class(&mut self, class: &Class) {
        for (holder, node) in holders(class) {
            let Some(nodes) = self.nodes.get_mut(&holder) else { continue };
            if let Some(classes @ 2..) = nodes.remove(&node) {
                nodes.insert(node, classes - 1);
            } else if nodes.is_empty() {
                self.nodes.remove(&holder);
                self.outdated.remove(&holder);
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
        for holder in mem::take(&mut self.outdated) {
            let Some(nodes) = self.nodes.get(&holder) else { continue };
            let account = running.ledger().and_then(|ledger| ledger.account(&holder.0));
            let share = account.map_or(0.0, |account| self.share(account, holder.1.as_deref()));
            // The bits of numbers that are not negative sort as the numbers do. Without the last, three thirds tie with 1.
            let rounded = (share.to_bits() + (1 << 15)) >> 16;
            nodes.keys().for_each(|&node| order.set_share(node, rounded.into()));
        }
    }

    fn share(&self, account: &Account, tenant: Option<&str>) -> f64 {
        match tenant {
            None => account.held.staying.largest_share(&self.pool, account.settings.weight.max(1)),
            Some(tenant) => account.of_tenant(tenant).map_or(0.0, |held| held.staying.largest_share(&self.pool, 1)),
        }
    }
}

fn holders(class: &Class) -> [(Holder, NodeKey); 2] {
    let (queue, tenant) = (&class.terms.queue, &class.terms.tenant);
    [((queue.clone(), None), class.path.queue), ((queue.clone(), Some(tenant.clone())), class.path.tenant)]
}
