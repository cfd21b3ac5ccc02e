//! Rules written again, as plainly as they can be put, for the invariants and the reference planner.

pub mod quotas;
pub mod units;
