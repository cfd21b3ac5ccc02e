//! What parked parts of the backlog wait for.

use std::collections::BTreeSet;

use super::{ShapeKey, order::NodeKey};
use crate::placement::{Map, Micros, Name};

/// An event after which a parked class is worth another look. Opening one needlessly costs time, and nothing else.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    /// This time has come. It sorts first, so the earliest is the first of all gates.
    Time(Micros),
    /// The next round begins.
    Round,
    /// A worker is described anew, or a daemon's room comes free.
    Fleet,
    /// A job no longer asks for a reservation.
    Claims,
    /// The shape may have room.
    Shape(ShapeKey),
    /// A job of the queue ends.
    Queue(Name),
    /// A job with the concurrency key ends.
    Key(Name),
    /// The worker of this name changes, or gains room.
    Home(Name),
}

#[derive(Debug, Default)]
pub struct Gates {
    by_gate: BTreeSet<(Gate, NodeKey)>,
    by_node: Map<NodeKey, Vec<Gate>>,
}

impl Gates {
    /// Makes a node wait for any of these gates, and for no other.
    pub fn park(&mut self, node: NodeKey, gates: Vec<Gate>) {
        self.unpark(node);
        self.by_gate.extend(gates.iter().map(|gate| (gate.clone(), node)));
        self.by_node.insert(node, gates);
    }

    pub fn unpark(&mut self, node: NodeKey) {
        for gate in self.by_node.remove(&node).into_iter().flatten() {
            self.by_gate.remove(&(gate, node));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    /// One of the nodes that wait for a gate.
    pub fn waiting_for(&self, gate: &Gate) -> Option<NodeKey> {
        let (found, node) = self.by_gate.range((gate.clone(), 0)..).next()?;
        (found == gate).then_some(*node)
    }

    pub fn earliest_time(&self) -> Option<Micros> {
        match self.by_gate.first()? {
            (Gate::Time(time), _) => Some(*time),
            _ => None,
        }
    }

    pub fn nodes(&self) -> Vec<NodeKey> {
        self.by_node.keys().copied().collect()
    }
}
