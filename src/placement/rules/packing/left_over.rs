//! What `best_fit` keeps least: the free `cpu` and devices of a worker, each divided by the most that any worker has.

use std::collections::BTreeMap;

use super::rows::{Layout, WHOLE};
use crate::placement::fleet::Size;

/// Where the common denominator would be larger than this, the fractions are rounded to it.
const FINEST: i128 = 1 << 100;

/// What one step of a row's columns counts for, over one denominator, so that equal sums tie.
#[derive(Debug, Default)]
pub struct Weights {
    cpu: i128,
    devices: BTreeMap<String, i128>,
}

impl Weights {
    pub fn of<'a>(sizes: impl Iterator<Item = &'a Size>) -> Self {
        let (mut most_cpu, mut most_units) = (1, BTreeMap::new());
        for size in sizes {
            most_cpu = size.room.amount("cpu").max(most_cpu);
            for device in &size.devices {
                let most = most_units.entry(&device.name).or_insert(1);
                *most = (device.sizes.len() as i128).max(*most);
            }
        }
        let product = most_units.values().fold(most_cpu * i128::from(WHOLE), |all, &most| all.saturating_mul(most));
        let denominator = product.min(FINEST);
        let weigh = |(name, most): (&String, i128)| (name.clone(), denominator / (most * i128::from(WHOLE)));
        Self { cpu: denominator / most_cpu, devices: most_units.into_iter().map(weigh).collect() }
    }

    /// The columns of a layout that count, each with its weight.
    pub fn by_column(&self, layout: &Layout) -> Vec<(usize, i128)> {
        let units = layout.devices.iter().enumerate().flat_map(|(position, device)| {
            let weight = self.devices.get(&device.name).copied().unwrap_or(0);
            layout.units(position).map(move |column| (column, weight))
        });
        units.chain(layout.column("cpu").map(|column| (column, self.cpu))).collect()
    }
}
