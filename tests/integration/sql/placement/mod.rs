//! Which job goes where, and when.

mod concurrency_and_rates;
mod fairness;
mod families;
mod gangs;
mod matching;
mod racks;
mod rendezvous;
mod reservation;
mod stickiness;

use super::*;
