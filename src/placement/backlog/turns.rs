//! Fair turns, by stride scheduling: a turn advances its taker's pass by the inverse of its weight.
//!
//! A turn starts about where the latest one did, so time spent away or blocked earns a prompt turn and no credit.
//! Whoever is already last in line pays nothing for room that nobody else could use.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{Class, NodeKey, order::Order};
use crate::placement::{Name, Note, Pass, Turn, TurnGroup, draft::Draft};

/// A turn at weight 1. Every weight up to 16 divides it, so small ratios are exact.
const STRIDE: Pass = 720_720 << 32;

/// The most that a queue stays behind, however many blocked ones lie between it and the latest turn.
const LONGEST_LAG: Pass = 4 * STRIDE;

/// How many absent takers a group remembers, beyond one for each that waits.
const ABSENT_KEPT: usize = 64;

/// What follows from the turns of one group.
#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    takers: usize,
    latest_start: Pass,
    highest_pass: Pass,
    second_pass: Pass,
}

#[derive(Debug, Default)]
pub struct Turns {
    turns: Draft<(TurnGroup, Name), Turn>,
    summaries: BTreeMap<TurnGroup, Summary>,
}

impl Turns {
    /// Gives the nodes above a new class the passes that they had earned.
    pub fn restore_passes(&self, class: &Class, order: &mut Order) {
        for (group, name, _, node) in takers(class) {
            if let Some(turn) = self.turns.get(&(group, name.clone())) {
                order.set_pass(node, turn.pass);
            }
        }
    }

    /// Charges a class's queue and tenant for its first job.
    pub fn take(&mut self, class: &Class, queue_weight: u32, order: &mut Order) {
        if self.summaries.is_empty() && order.waiting(class.path.priority) == 1 && order.waiting(class.path.queue) == 1
        {
            return;
        }
        for ((group, name, parent, node), weight) in takers(class).into_iter().zip([queue_weight, 1]) {
            let waiting = order.waiting(parent) as usize;
            if waiting == 1 {
                self.forget(&group, order, |_, _| true);
                continue;
            }
            if group.queue.is_none() {
                self.catch_up(&group, name, order);
            }
            if let Some(pass) = self.charge(&group, name, weight) {
                order.set_pass(node, pass);
            }
            if self.summaries[&group].takers > 2 * waiting + ABSENT_KEPT {
                self.forget(&group, order, |order, node| node.is_none_or(|node| order.waiting(node) == 0));
            }
        }
    }

    /// Brings a queue up that has fallen behind, because it was away or because others run faster on other workers.
    ///
    /// Queues that share workers lie up to a stride apart, and to level them would undo their weights. So only the
    /// gaps wider than that are narrowed, from the latest turn down to this queue.
    fn catch_up(&mut self, group: &TurnGroup, name: &Name, order: &mut Order) {
        let (Some(summary), Some(own)) = (self.summaries.get(group), self.turns.get(&(group.clone(), name.clone())))
        else {
            return;
        };
        let between = own.pass..summary.latest_start;
        // A stride for the queues that it shares workers with, and one for the gap ahead of them.
        if between.end - between.start <= 2 * STRIDE {
            return;
        }
        let waits = |name| group.taker(name, order).is_some_and(|node| order.waiting(node) > 0);
        let behind = self.turns_of(group).filter(|((_, name), turn)| between.contains(&turn.pass) && waits(name));
        let mut behind: Vec<_> = behind.map(|(key, turn)| (key.clone(), *turn)).collect();
        behind.sort_by_key(|(_, turn)| Reverse(turn.pass));

        let (mut ahead, mut shift, mut moved) = (between.end, 0, Vec::new());
        for (key, Turn { start, pass }) in behind {
            shift = (shift + (ahead - pass - STRIDE).max(0)).max(between.end - LONGEST_LAG - pass);
            ahead = pass;
            if shift > 0 {
                self.turns.set(key.clone(), Some(Turn { start: start + shift, pass: pass + shift }));
                moved.push(key);
            }
        }
        self.sync_order(moved, order);
    }

    fn charge(&mut self, group: &TurnGroup, name: &Name, weight: u32) -> Option<Pass> {
        let key = (group.clone(), name.clone());
        let summary = self.summaries.entry(group.clone()).or_default();
        let previous = self.turns.get(&key).map(|turn| turn.pass);
        if previous > Some(summary.second_pass) {
            return None;
        }
        let start = match (previous, &group.queue) {
            (Some(pass), None) => pass,
            _ => summary.latest_start.max(previous.unwrap_or(0)),
        };
        let turn = Turn { start, pass: start.saturating_add(STRIDE / Pass::from(weight.max(1))) };
        summary.record(turn);
        summary.takers += usize::from(previous.is_none());
        self.turns.set(key, Some(turn));
        Some(turn.pass)
    }

    /// Forgets the groups in which nobody waits.
    pub fn tidy(&mut self, order: &mut Order) {
        let is_idle = |group: &&TurnGroup| group.node(order).is_none_or(|node| order.waiting(node) == 0);
        for group in self.summaries.keys().filter(is_idle).cloned().collect::<Vec<_>>() {
            self.forget(&group, order, |_, _| true);
        }
    }

    fn forget(&mut self, group: &TurnGroup, order: &mut Order, is_stale: impl Fn(&Order, Option<NodeKey>) -> bool) {
        let keys = self.turns_of(group).map(|(key, _)| key);
        let stale: Vec<_> = keys.filter(|(_, name)| is_stale(order, group.taker(name, order))).cloned().collect();
        for key in &stale {
            self.turns.set(key.clone(), None);
        }
        self.sync_order(stale, order);
    }

    fn turns_of(&self, group: &TurnGroup) -> impl Iterator<Item = (&(TurnGroup, Name), &Turn)> {
        self.turns.values().range((group.clone(), Name::default())..).take_while(move |((of, _), _)| of == group)
    }

    /// Brings the order and the summaries in line with turns that were replaced.
    fn sync_order(&mut self, replaced: Vec<(TurnGroup, Name)>, order: &mut Order) {
        let mut groups = BTreeSet::new();
        for key in replaced {
            if let Some(node) = key.0.taker(&key.1, order) {
                order.set_pass(node, self.turns.get(&key).map_or(0, |turn| turn.pass));
            }
            groups.insert(key.0);
        }
        for group in groups {
            let mut summary = Summary::default();
            for (_, &turn) in self.turns_of(&group) {
                summary.record(turn);
                summary.takers += 1;
            }
            if summary.takers == 0 {
                self.summaries.remove(&group);
            } else {
                self.summaries.insert(group, summary);
            }
        }
    }

    pub fn keep(&mut self) {
        self.turns.keep();
    }

    pub fn undo(&mut self, order: &mut Order) {
        let restored = self.turns.undo();
        self.sync_order(restored, order);
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        let note = |((group, taker), turn): (&(TurnGroup, Name), Option<&Turn>)| Note::Turn {
            group: group.clone(),
            taker: taker.clone(),
            turn: turn.copied(),
        };
        self.turns.changed().map(note)
    }

    pub fn remember(&mut self, notes: &[Note], order: &mut Order) {
        let turns = notes.iter().filter_map(|note| match note {
            Note::Turn { group, taker, turn } => Some(((group.clone(), taker.clone()), (*turn)?)),
            _ => None,
        });
        let old = std::mem::replace(&mut self.turns, turns.collect());
        let keys = old.values().keys().chain(self.turns.values().keys());
        let replaced = keys.filter(|key| old.get(key) != self.turns.get(key)).cloned().collect();
        self.sync_order(replaced, order);
    }
}

/// A class's queue and tenant, each with its group, its name, the group's node and its own.
fn takers(class: &Class) -> [(TurnGroup, &Name, NodeKey, NodeKey); 2] {
    let (priority, queue, path) = (class.terms.priority, &class.terms.queue, class.path);
    [
        (TurnGroup { priority, queue: None }, queue, path.priority, path.queue),
        (TurnGroup { priority, queue: Some(queue.clone()) }, &class.terms.tenant, path.queue, path.tenant),
    ]
}

impl TurnGroup {
    fn node(&self, order: &Order) -> Option<NodeKey> {
        let priority = order.priority_node(self.priority)?;
        self.queue.as_ref().map_or(Some(priority), |queue| order.named_child(priority, queue))
    }

    fn taker(&self, name: &Name, order: &Order) -> Option<NodeKey> {
        order.named_child(self.node(order)?, name)
    }
}

impl Summary {
    /// Takes in a turn of anyone but the sole holder of the highest pass.
    fn record(&mut self, turn: Turn) {
        self.latest_start = self.latest_start.max(turn.start);
        self.second_pass = self.second_pass.max(turn.pass.min(self.highest_pass));
        self.highest_pass = self.highest_pass.max(turn.pass);
    }
}
