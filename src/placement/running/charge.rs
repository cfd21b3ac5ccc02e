//! What jobs hold, as quotas and fairness count it: a share by memory is that fraction of its device.

use std::collections::BTreeMap;

use crate::placement::{Measure, Quantity, device_of_memory, fleet::Room};

/// Quotas count in steps of which a thousandth has so many. A share by memory is rounded down to them, so three thirds make
/// no more than 1, and what is lost is far less than a byte of a real device.
const STEPS: i128 = 1_000_000_000_000;

/// An amount in steps. The bound, which is a thousand times what SQL accepts, leaves room to add a few.
pub fn steps(thousandths: i128) -> i128 {
    thousandths.min(10_i128.pow(25)) * STEPS
}

/// Rounds up, so that an amount above 0 does not show as 0.
pub fn thousandths(steps: i128) -> Quantity {
    Quantity((steps + STEPS - 1).div_euclid(STEPS))
}

/// What so many members count as, in steps.
pub fn asked(need: &Room, measure: &Measure, members: i64) -> i128 {
    let by_memory = match measure {
        Measure::Resource(device) if !need.unit_memory.is_empty() => added_by_memory(need, device),
        _ => 0,
    };
    steps(need.measure(measure) * i128::from(members)) + by_memory * i128::from(members)
}

/// By how many steps a need's share of a device is larger than the fraction that it names.
fn added_by_memory(need: &Room, device: &str) -> i128 {
    let Some(size) = need.unit_memory.get(device) else { return 0 };
    let unit = steps(Quantity::UNIT);
    let share = need.memory_of(device).saturating_mul(unit) / size.0.max(1);
    (share.min(unit) - steps(need.amount(device))).max(0)
}

/// A sum of needs.
#[derive(Clone, Debug, Default)]
pub struct Charge {
    room: Room,
    by_memory: BTreeMap<String, ByMemory>,
}

/// The shares of one device that were asked for by memory.
#[derive(Clone, Copy, Debug, Default)]
struct ByMemory {
    memory: i128,
    added_steps: i128,
}

impl Charge {
    /// Adds `need` so many times, or subtracts it if `times` is negative.
    #[inline]
    pub fn add(&mut self, need: &Room, times: i64) {
        self.room.add(need, times);
        if !need.unit_memory.is_empty() {
            self.add_by_memory(need, times);
        }
    }

    #[cold]
    fn add_by_memory(&mut self, need: &Room, times: i64) {
        for device in need.unit_memory.keys() {
            let sum = self.by_memory.entry(device.clone()).or_default();
            sum.memory += need.memory_of(device) * i128::from(times);
            sum.added_steps += added_by_memory(need, device) * i128::from(times);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.room.is_empty()
    }

    /// In steps.
    pub fn measure(&self, measure: &Measure) -> i128 {
        let by_memory = match measure {
            Measure::Resource(device) => self.of(device).added_steps,
            Measure::Slots => 0,
        };
        steps(self.room.measure(measure)) + by_memory
    }

    /// The largest part that it is of anything in `whole`. The memory of units counts as their device only.
    pub fn largest_fraction(&self, whole: &Room, weight: u32) -> f64 {
        let fraction = |part: f64, whole: i128| if whole > 0 { part / (whole as f64 * f64::from(weight)) } else { 0.0 };
        let held = |name: &str| {
            let ordinary = self.room.amount(name) - device_of_memory(name).map_or(0, |device| self.of(device).memory);
            ordinary as f64 + self.of(name).added_steps as f64 / STEPS as f64
        };
        let names = self.room.resources.keys().chain(self.by_memory.keys());
        let resources = names.map(|name| fraction(held(name), whole.amount(name)));
        resources.fold(fraction(self.room.slots as f64, whole.slots.into()), f64::max)
    }

    fn of(&self, device: &str) -> ByMemory {
        self.by_memory.get(device).copied().unwrap_or_default()
    }
}
