//! The reference planner's fair turns.

use std::collections::{BTreeMap, BTreeSet};

use crate::placement::{ClassSpec, tests::database::Database};

/// A priority, and the queue whose tenants take turns unless the queues do.
type Rota = (i32, Option<String>);

/// The start and the pass of each taker's latest turn.
#[derive(Default)]
pub struct Turns(BTreeMap<Rota, BTreeMap<String, (u64, u64)>>);

impl Turns {
    pub fn passes(&self, spec: &ClassSpec) -> [u64; 2] {
        takers(spec).map(|(rota, name)| self.0.get(&rota).and_then(|turns| turns.get(&name)).map_or(0, |turn| turn.1))
    }

    pub fn take(&mut self, spec: &ClassSpec, database: &Database) {
        let weights = [database.settings.queue(&spec.shape.queue).weight, 1];
        for (((rota, name), pass), weight) in takers(spec).into_iter().zip(self.passes(spec)).zip(weights) {
            let is_alone = waiting(&rota, database) == 1;
            let lag = if rota.1.is_none() && pass > 0 { 60 } else { 0 };
            let turns = self.0.entry(rota).or_default();
            if is_alone {
                turns.clear();
            } else if pass == 0 || turns.iter().any(|(other, turn)| *other != name && turn.1 >= pass) {
                let start = turns.values().map(|turn| turn.0.saturating_sub(lag)).fold(pass, u64::max);
                turns.insert(name, (start, start + 60 / u64::from(weight)));
            }
        }
    }

    pub fn forget_idle(&mut self, database: &Database) {
        self.0.retain(|rota, _| waiting(rota, database) > 0);
    }
}

/// Whether placing one job uses up a turn that another could have had.
pub fn costs_turn(placed: &ClassSpec, other: &ClassSpec, database: &Database) -> bool {
    takers(placed).iter().zip(&takers(other)).any(|(own, other)| own == other && waiting(&own.0, database) > 1)
}

fn takers(spec: &ClassSpec) -> [(Rota, String); 2] {
    let (queue, tenant) = (spec.shape.queue.clone(), spec.tenant.clone().unwrap_or_default());
    [((spec.priority, None), queue.clone()), ((spec.priority, Some(queue)), tenant)]
}

fn waiting(rota: &Rota, database: &Database) -> usize {
    let all = database.queued.values().flat_map(|queued| takers(&queued.spec));
    all.filter(|(of, _)| of == rota).collect::<BTreeSet<_>>().len()
}
