//! Examples of each rule.

mod daemons;
mod fairness;
mod gangs;
mod limits;
mod matching;
mod notes;
mod packing;
mod preemption;
mod prefetch;
mod quotas;
mod racks;
mod reads;
mod reservations;
mod retries;
mod services;
mod shares;
mod shares_in_quotas;
mod sizing;
mod stickiness;
mod strategies;
mod take_over;
mod verdicts;
