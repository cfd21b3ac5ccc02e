//! Which running jobs stop for a waiting one.
//!
//! `victims` chooses them, by asking a `prospect` whether the job would fit without them. `searches` remembers for which
//! jobs that has failed.

mod prospect;
mod searches;
pub mod victims;

pub use prospect::Contender;
pub use searches::{Claimant, Searches};
