//! Which units of a worker's devices are in use.

use crate::placement::{Devices, Map};

/// Counts the holders of each unit: a replica can learn of a unit's next holder before the end of its last.
#[derive(Clone, Debug, Default)]
pub struct UnitsInUse(Map<String, Map<String, i32>>);

impl UnitsInUse {
    pub fn has(&self, device: &str, unit: &str) -> bool {
        self.0.get(device).and_then(|units| units.get(unit)).is_some_and(|&holders| holders > 0)
    }

    /// Adds one holder of these units, or removes one if `times` is -1.
    pub fn add(&mut self, devices: &Devices, times: i32) {
        for (device, units) in devices {
            units.iter().for_each(|unit| *self.holders(device, unit) += times);
        }
    }

    /// Adds all the holders of `other`, or removes them if `times` is -1.
    pub fn add_all(&mut self, other: &Self, times: i32) {
        for (device, units) in &other.0 {
            units.iter().for_each(|(unit, holders)| *self.holders(device, unit) += holders * times);
        }
    }

    fn holders(&mut self, device: &str, unit: &str) -> &mut i32 {
        self.0.entry(device.to_owned()).or_default().entry(unit.to_owned()).or_default()
    }
}
