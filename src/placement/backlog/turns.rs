//! Fair turns, by stride scheduling: a turn advances its taker's pass by the inverse of its weight.
//!
//! A turn starts about where the latest one did, so time spent away or blocked earns a prompt turn and no credit.
//! Whoever is already last in line pays nothing for room that nobody else could use.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::json;

use super::{
    Class,
    order::{NodeKey, Order, Pass},
};
use crate::placement::{Name, Note, draft::Draft};

const QUEUE_TOPIC: &str = "queue_turn";
const TENANT_TOPIC: &str = "tenant_turn";

/// A turn at weight 1. Every weight up to 16 divides it, so small ratios are exact.
const STRIDE: Pass = 720_720 << 32;

/// The most that a queue stays behind, however many blocked ones lie between it and the latest turn.
const LONGEST_LAG: Pass = 4 * STRIDE;

/// How many absent takers a rota remembers, beyond one for each that waits.
const ABSENT_KEPT: usize = 64;

/// Those who take turns with each other: the queues at one priority, or the tenants of one of those queues.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rota {
    priority: i32,
    queue: Option<Name>,
}

/// A taker's latest turn.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Turn {
    start: Pass,
    pass: Pass,
}

/// What follows from the turns of one rota.
#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    takers: usize,
    latest_start: Pass,
    highest_pass: Pass,
    second_pass: Pass,
}

#[derive(Debug, Default)]
pub struct Turns {
    turns: Draft<(Rota, Name), Turn>,
    summaries: BTreeMap<Rota, Summary>,
}

impl Turns {
    /// Gives the nodes above a new class the passes that they had earned.
    pub fn restore_passes(&self, class: &Class, order: &mut Order) {
        for (rota, name, _, node) in takers(class) {
            if let Some(turn) = self.turns.get(&(rota, name.clone())) {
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
        for ((rota, name, parent, node), weight) in takers(class).into_iter().zip([queue_weight, 1]) {
            let waiting = order.waiting(parent) as usize;
            if waiting == 1 {
                self.forget(&rota, order, |_, _| true);
                continue;
            }
            if rota.queue.is_none() {
                self.catch_up(&rota, name, order);
            }
            if let Some(pass) = self.charge(&rota, name, weight) {
                order.set_pass(node, pass);
            }
            if self.summaries[&rota].takers > 2 * waiting + ABSENT_KEPT {
                self.forget(&rota, order, |order, node| node.is_none_or(|node| order.waiting(node) == 0));
            }
        }
    }

    /// Brings a queue up that has fallen behind, because it was away or because others run faster on other workers.
    ///
    /// Queues that share workers lie up to a stride apart, and to level them would undo their weights. So only the
    /// gaps wider than that are narrowed, from the latest turn down to this queue.
    fn catch_up(&mut self, rota: &Rota, name: &Name, order: &mut Order) {
        let (Some(summary), Some(own)) = (self.summaries.get(rota), self.turns.get(&(rota.clone(), name.clone())))
        else {
            return;
        };
        let between = own.pass..summary.latest_start;
        // A stride for the queues that it shares workers with, and one for the gap ahead of them.
        if between.end - between.start <= 2 * STRIDE {
            return;
        }
        let waits = |name| rota.taker(name, order).is_some_and(|node| order.waiting(node) > 0);
        let behind = self.turns_of(rota).filter(|((_, name), turn)| between.contains(&turn.pass) && waits(name));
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
        self.reflect(moved, order);
    }

    fn charge(&mut self, rota: &Rota, name: &Name, weight: u32) -> Option<Pass> {
        let key = (rota.clone(), name.clone());
        let summary = self.summaries.entry(rota.clone()).or_default();
        let previous = self.turns.get(&key).map(|turn| turn.pass);
        if previous > Some(summary.second_pass) {
            return None;
        }
        let start = match (previous, &rota.queue) {
            (Some(pass), None) => pass,
            _ => summary.latest_start.max(previous.unwrap_or(0)),
        };
        let turn = Turn { start, pass: start.saturating_add(STRIDE / Pass::from(weight.max(1))) };
        summary.record(turn);
        summary.takers += usize::from(previous.is_none());
        self.turns.set(key, Some(turn));
        Some(turn.pass)
    }

    /// Forgets the rotas in which nobody waits.
    pub fn tidy(&mut self, order: &mut Order) {
        let is_idle = |rota: &&Rota| rota.node(order).is_none_or(|node| order.waiting(node) == 0);
        for rota in self.summaries.keys().filter(is_idle).cloned().collect::<Vec<_>>() {
            self.forget(&rota, order, |_, _| true);
        }
    }

    fn forget(&mut self, rota: &Rota, order: &mut Order, is_stale: impl Fn(&Order, Option<NodeKey>) -> bool) {
        let keys = self.turns_of(rota).map(|(key, _)| key);
        let stale: Vec<_> = keys.filter(|(_, name)| is_stale(order, rota.taker(name, order))).cloned().collect();
        for key in &stale {
            self.turns.set(key.clone(), None);
        }
        self.reflect(stale, order);
    }

    fn turns_of(&self, rota: &Rota) -> impl Iterator<Item = (&(Rota, Name), &Turn)> {
        self.turns.values().range((rota.clone(), Name::default())..).take_while(move |((of, _), _)| of == rota)
    }

    /// Brings the order and the summaries in line with turns that were replaced.
    fn reflect(&mut self, replaced: Vec<(Rota, Name)>, order: &mut Order) {
        let mut rotas = BTreeSet::new();
        for key in replaced {
            if let Some(node) = key.0.taker(&key.1, order) {
                order.set_pass(node, self.turns.get(&key).map_or(0, |turn| turn.pass));
            }
            rotas.insert(key.0);
        }
        for rota in rotas {
            let mut summary = Summary::default();
            for (_, &turn) in self.turns_of(&rota) {
                summary.record(turn);
                summary.takers += 1;
            }
            if summary.takers == 0 {
                self.summaries.remove(&rota);
            } else {
                self.summaries.insert(rota, summary);
            }
        }
    }

    pub fn keep(&mut self) {
        self.turns.keep();
    }

    pub fn undo(&mut self, order: &mut Order) {
        let restored = self.turns.undo();
        self.reflect(restored, order);
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.turns.changed().map(|((rota, name), turn)| {
            let (topic, queue, tenant) = match &rota.queue {
                None => (QUEUE_TOPIC, &**name, ""),
                Some(queue) => (TENANT_TOPIC, &**queue, &**name),
            };
            // As text, since a pass outgrows the numbers that JSON readers keep exact.
            let value = json!(turn.map(|turn| [turn.start.to_string(), turn.pass.to_string()]));
            Note { topic: format!("{topic}:{}", rota.priority), queue: queue.into(), tenant: tenant.into(), value }
        })
    }

    pub fn remember(&mut self, notes: &[Note], order: &mut Order) {
        let old = std::mem::replace(&mut self.turns, notes.iter().filter_map(read_note).collect());
        let keys = old.values().keys().chain(self.turns.values().keys());
        let replaced = keys.filter(|key| old.get(key) != self.turns.get(key)).cloned().collect();
        self.reflect(replaced, order);
    }
}

fn read_note(note: &Note) -> Option<((Rota, Name), Turn)> {
    let (topic, priority) = note.topic.split_once(':')?;
    let (queue, name) = match topic {
        QUEUE_TOPIC => (None, &note.queue),
        TENANT_TOPIC => (Some(note.queue.as_str().into()), &note.tenant),
        _ => return None,
    };
    let number = |index: usize| note.value[index].as_str()?.parse().ok();
    let turn = Turn { start: number(0)?, pass: number(1)? };
    Some(((Rota { priority: priority.parse().ok()?, queue }, name.as_str().into()), turn))
}

/// A class's queue and tenant, each with its rota, its name, the rota's node and its own.
fn takers(class: &Class) -> [(Rota, &Name, NodeKey, NodeKey); 2] {
    let (priority, queue, path) = (class.priority, &class.footprint.queue, class.path);
    [
        (Rota { priority, queue: None }, queue, path.priority, path.queue),
        (Rota { priority, queue: Some(queue.clone()) }, &class.tenant, path.queue, path.tenant),
    ]
}

impl Rota {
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
