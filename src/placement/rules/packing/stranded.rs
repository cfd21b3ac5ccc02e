//! How much of a worker's free device capacity a mix of requests could not use.
//!
//! For one kind of request, that is the mean of two amounts: what lies on units that cannot take one such job, and what would
//! be left after as many as fit. Both are all of it if none fits. The first is the measure of Weng et al., "Beware of
//! Fragmentation" (USENIX ATC 2023). The second also sees that `cpu` or `memory` will run out before the units do.

use std::{array, ops::Range};

use super::{
    mix::{KindSet, Mix},
    rows::{Layout, WHOLE},
};

/// Kinds are weighed so many at a time, without a branch or a division, which compiles to vector instructions.
///
/// Floats are several times as fast here as integers. They are only added, multiplied and compared, in a fixed order, so every
/// machine gets the same result.
const LANES: usize = 8;

type Lanes = [f32; LANES];

/// In place of the reciprocal of 0: even an empty column, which counts as [`NEXT_TO_NOTHING`], has enough for millions.
const UNASKED: f32 = (1_u64 << 62) as f32;
const NEXT_TO_NOTHING: f32 = 1.0 / (1_u64 << 40) as f32;

/// A mix as it bears on one device of the workers with one layout.
#[derive(Debug)]
pub struct Stranding {
    units: Range<usize>,
    /// The columns of all that may run out but this device.
    others: Vec<usize>,
    /// Of the whole mix.
    weight: u64,
    kinds: Vec<Kinds>,
    unused: KindSet,
}

/// Consecutive kinds of the mix. One that cannot use the device has no weight.
#[derive(Debug)]
struct Kinds {
    weight: [f64; LANES],
    /// The most of the device that one job takes.
    taken: Lanes,
    /// Reciprocals: of the number of units that a job takes, of its share of each unit, and of its other amounts.
    per_units: Lanes,
    per_share: Vec<Lanes>,
    per_amount: Vec<Lanes>,
}

impl Stranding {
    pub fn new(mix: &Mix, layout: &Layout, device: usize) -> Self {
        let (units, own) = (layout.units(device), layout.column(&layout.devices[device].name));
        let is_asked = |name: &str| mix.keys().any(|kind| kind.need.resources.contains_key(name));
        let asked = layout.resources.iter().filter(|name| is_asked(name)).filter_map(|name| layout.column(name));
        let others = Vec::from_iter(asked.filter(|&column| Some(column) != own).chain([Layout::SLOTS]));
        let blank = |_| Kinds {
            weight: [0.0; LANES],
            taken: [0.0; LANES],
            per_units: [0.0; LANES],
            per_share: vec![[0.0; LANES]; units.len()],
            per_amount: vec![[UNASKED; LANES]; others.len()],
        };
        let mut kinds = Vec::from_iter((0..mix.len().div_ceil(LANES)).map(blank));
        for (position, (kind, &weight)) in mix.iter().enumerate() {
            let Some((shares, amounts)) = layout.shares(device, &kind.need).zip(layout.amounts(&kind.need)) else {
                continue;
            };
            let (kinds, lane) = (&mut kinds[position / LANES], position % LANES);
            kinds.weight[lane] = weight as f64;
            kinds.per_units[lane] = reciprocal(shares.units.into());
            for (unit, &share) in shares.of_unit.iter().enumerate().filter(|(_, share)| u64::from(**share) <= WHOLE) {
                kinds.per_share[unit][lane] = reciprocal(share.into());
                kinds.taken[lane] = kinds.taken[lane].max(share as f32 * shares.units as f32);
            }
            for (column, amount) in amounts {
                if let Some(other) = others.iter().position(|&other| other == column) {
                    kinds.per_amount[other][lane] = reciprocal(amount.max(1));
                }
            }
        }
        Self { units, others, weight: mix.values().sum(), kinds, unused: KindSet::MAX << mix.len() }
    }

    /// The sum of both amounts over the mix, for a worker that has this row and that the `matching` kinds match.
    pub fn of(&self, row: &[u64], matching: KindSet) -> i64 {
        let units = &row[self.units.clone()];
        let free: u64 = units.iter().sum();
        if free == 0 {
            return 0;
        }
        // As if the lanes after the last kind matched, so that the usual case needs no masking.
        let (mut usable, matching) = ([0.0; LANES], matching | self.unused);
        for (kinds, matching) in self.kinds.iter().zip(matching.to_le_bytes()) {
            let of_kind = kinds.usable(units, self.others.iter().map(|&column| row[column]));
            let weight = match matching {
                u8::MAX => kinds.weight,
                _ => array::from_fn(|lane| if matching >> lane & 1 == 1 { kinds.weight[lane] } else { 0.0 }),
            };
            usable = array::from_fn(|lane| usable[lane] + weight[lane] * f64::from(of_kind[lane]));
        }
        ((2 * self.weight) as f64 * free as f64 - usable.iter().sum::<f64>()) as i64
    }
}

impl Kinds {
    /// What lies on units that can take one job, plus what as many as fit would take.
    #[inline]
    fn usable(&self, units: &[u64], others: impl Iterator<Item = u64>) -> Lanes {
        let (mut seats, mut in_reach) = ([0.0; LANES], [0.0; LANES]);
        for (&free, per_share) in units.iter().zip(&self.per_share).filter(|(free, _)| **free > 0) {
            let free = free as u32 as f32;
            let on_unit = per_share.map(|per_share| floor(free * per_share));
            seats = each(seats, on_unit, |seats, more| seats + more);
            in_reach = each(in_reach, on_unit, |in_reach, seats| in_reach + least(free, free * seats));
        }
        let mut jobs = each(seats, self.per_units, |seats, per_units| seats * per_units);
        for (amount, &per_amount) in others.zip(&self.per_amount) {
            let amount = amount.min(i64::MAX as u64) as i64 as f32 + NEXT_TO_NOTHING;
            jobs = each(jobs, per_amount, |jobs, per_amount| least(jobs, amount * per_amount));
        }
        array::from_fn(|lane| {
            let (jobs, in_reach) = (floor(jobs[lane]), in_reach[lane]);
            least(in_reach, in_reach * jobs) + least(in_reach, jobs * self.taken[lane])
        })
    }
}

fn each(left: Lanes, right: Lanes, combine: impl Fn(f32, f32) -> f32) -> Lanes {
    array::from_fn(|lane| combine(left[lane], right[lane]))
}

/// A little too large, so that no rounding takes a product below the whole number that it should be.
fn reciprocal(amount: u64) -> f32 {
    (1.000_000_5 / amount as f64) as f32
}

/// One instruction, which `f32::min` is not.
fn least(left: f32, right: f32) -> f32 {
    if left < right { left } else { right }
}

/// For 0 and for products with a [`reciprocal`]. `f32::floor` is a call on x86-64.
fn floor(value: f32) -> f32 {
    /// A sum with this has no bits left for a fraction, and so is rounded to the nearest whole number.
    const ROUNDER: f32 = (3 << 22) as f32;
    value - 0.5 + ROUNDER - ROUNDER
}
