//! The reference planner's fair turns.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use crate::placement::{ClassSpec, tests::harness::database::Database};

/// A priority, and the queue whose tenants take turns unless the queues do.
type TurnGroup = (i32, Option<String>);

const STRIDE: u64 = 60;

/// The start and the pass of each taker's latest turn.
#[derive(Default)]
pub struct Turns(BTreeMap<TurnGroup, BTreeMap<String, (u64, u64)>>);

impl Turns {
    pub fn passes(&self, spec: &ClassSpec) -> [u64; 2] {
        takers(spec).map(|(group, name)| self.0.get(&group).and_then(|turns| turns.get(&name)).map_or(0, |turn| turn.1))
    }

    pub fn take(&mut self, spec: &ClassSpec, database: &Database) {
        let weights = [database.settings.queue(&spec.shape.queue).weight, 1];
        for (((group, name), pass), weight) in takers(spec).into_iter().zip(self.passes(spec)).zip(weights) {
            let (waiting, of_queues) = (waiting(&group, database), group.1.is_none());
            let turns = self.0.entry(group).or_default();
            let latest_start = turns.values().map(|turn| turn.0).max().unwrap_or(0);
            if waiting.len() == 1 {
                turns.clear();
            } else if pass == 0 || turns.iter().any(|(other, turn)| *other != name && turn.1 >= pass) {
                let start = match of_queues && pass > 0 {
                    true if pass + 2 * STRIDE < latest_start => {
                        narrow_gaps(turns, &waiting, pass..latest_start);
                        turns[&name].1
                    }
                    true => pass,
                    false => pass.max(latest_start),
                };
                turns.insert(name, (start, start + STRIDE / u64::from(weight)));
            }
        }
    }

    pub fn forget_idle(&mut self, database: &Database) {
        self.0.retain(|group, _| !waiting(group, database).is_empty());
    }
}

/// Moves each waiting queue in `passes` up by as much as the gaps ahead of it exceed a stride.
fn narrow_gaps(turns: &mut BTreeMap<String, (u64, u64)>, waiting: &BTreeSet<String>, passes: Range<u64>) {
    let behind = turns.iter_mut().filter(|(name, turn)| waiting.contains(*name) && passes.contains(&turn.1));
    let behind = Vec::from_iter(behind.map(|(_, turn)| turn));
    let marks = Vec::from_iter(BTreeSet::from_iter(behind.iter().map(|turn| turn.1).chain([passes.end])));
    for turn in behind {
        let gaps = marks.windows(2).filter(|gap| gap[0] >= turn.1);
        let shift: u64 = gaps.map(|gap| (gap[1] - gap[0]).saturating_sub(STRIDE)).sum();
        let shift = shift.max((passes.end - turn.1).saturating_sub(4 * STRIDE));
        *turn = (turn.0 + shift, turn.1 + shift);
    }
}

/// Whether placing one job uses up a turn that another could have had.
pub fn costs_turn(placed: &ClassSpec, other: &ClassSpec, database: &Database) -> bool {
    takers(placed).iter().zip(&takers(other)).any(|(own, other)| own == other && waiting(&own.0, database).len() > 1)
}

fn takers(spec: &ClassSpec) -> [(TurnGroup, String); 2] {
    let (queue, tenant) = (spec.shape.queue.clone(), spec.tenant.clone().unwrap_or_default());
    [((spec.priority, None), queue.clone()), ((spec.priority, Some(queue)), tenant)]
}

fn waiting(group: &TurnGroup, database: &Database) -> BTreeSet<String> {
    let all = database.queued.values().flat_map(|queued| takers(&queued.spec));
    all.filter(|(of, _)| of == group).map(|(_, name)| name).collect()
}
