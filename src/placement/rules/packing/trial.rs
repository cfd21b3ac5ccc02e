//! One job, tried on the rows of workers with one layout.

use std::ops::Range;

use super::{
    left_over::Weights,
    mix::KindSet,
    rows::{Amount, Layout, Shares},
    stranded::Stranding,
};
use crate::placement::fleet::{Room, UnitSize};

pub struct Trial {
    amounts: Vec<Amount>,
    /// The columns of each device's units, and what the job takes of those.
    devices: Vec<(Range<usize>, Option<Shares>)>,
    sizes: Vec<Vec<UnitSize>>,
    weights: Vec<(usize, i128)>,
    /// The row being tried.
    after: Vec<u64>,
}

impl Trial {
    pub fn new(need: &Room, layout: &Layout, weights: &Weights) -> Self {
        Self {
            amounts: layout.amounts(need).unwrap_or_default(),
            devices: (0..layout.devices.len()).map(|at| (layout.units(at), layout.shares(at, need))).collect(),
            sizes: layout.devices.iter().map(|device| device.sizes.clone()).collect(),
            weights: weights.by_column(layout),
            after: Vec::new(),
        }
    }

    /// Begins with a worker's row, and takes all but the units.
    pub fn begin(&mut self, row: &[u64]) {
        row.clone_into(&mut self.after);
        for &(column, amount) in &self.amounts {
            self.after[column] = self.after[column].saturating_sub(amount);
        }
    }

    /// What is left over once the job also has the fullest units with room. That ends the trial.
    pub fn left_over(&mut self) -> i128 {
        for (columns, shares) in &self.devices {
            shares.iter().for_each(|shares| take_fullest(shares, &mut self.after[columns.clone()]));
        }
        self.weights.iter().map(|&(column, weight)| i128::from(self.after[column]) * weight).sum()
    }

    /// The least that can be stranded of a device once the job has its units.
    pub fn least_stranded(&mut self, device: usize, stranding: &Stranding, matching: KindSet) -> i64 {
        let (columns, Some(shares)) = &self.devices[device] else { return stranding.of(&self.after, matching) };
        let columns = columns.clone();
        if shares.units > 1 {
            let mut after = self.after.clone();
            take_fullest(shares, &mut after[columns]);
            return stranding.of(&after, matching);
        }
        let mut least = None;
        for unit in 0..columns.len() {
            if !self.is_like_an_earlier_unit(device, unit) {
                least = least.into_iter().chain(self.stranded_on(device, unit, stranding, matching)).min();
            }
        }
        least.unwrap_or(0)
    }

    /// What is stranded of a device if the job takes this unit. `None` if it has no room there, or takes several.
    pub fn stranded_on(&mut self, device: usize, unit: usize, stranding: &Stranding, matching: KindSet) -> Option<i64> {
        let (columns, shares) = &self.devices[device];
        let (column, share) = (columns.start + unit, shares.as_ref().filter(|shares| shares.units == 1)?.of_unit[unit]);
        let free = self.after[column];
        self.after[column] = free.checked_sub(share.into())?;
        let stranded = stranding.of(&self.after, matching);
        self.after[column] = free;
        Some(stranded)
    }

    /// What the trial leaves of a unit so far.
    pub fn free(&self, device: usize, unit: usize) -> u64 {
        self.after[self.devices[device].0.start + unit]
    }

    fn is_like_an_earlier_unit(&self, device: usize, unit: usize) -> bool {
        let (free, sizes) = (&self.after[self.devices[device].0.clone()], &self.sizes[device]);
        (0..unit).any(|earlier| free[earlier] == free[unit] && sizes[earlier] == sizes[unit])
    }
}

fn take_fullest(shares: &Shares, units: &mut [u64]) {
    for _ in 0..shares.units {
        let with_room = units.iter_mut().zip(&shares.of_unit).filter(|(free, share)| **free >= u64::from(**share));
        let Some((free, &share)) = with_room.min_by_key(|(free, _)| **free) else { return };
        *free -= u64::from(share);
    }
}
