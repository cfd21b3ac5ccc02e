//! Resources and devices, as several views show them.

use std::collections::BTreeMap;

use crate::Quantity;

/// Resources by name, in whole units: `"500m"` is 0.5, and `"1Ki"` is 1024.
pub type Amounts = BTreeMap<String, f64>;

/// Resources by name, written as the job asked for them.
pub type Needs = BTreeMap<String, Quantity>;

/// The names of the units of each resource that has devices.
pub type Devices = BTreeMap<String, Vec<String>>;
