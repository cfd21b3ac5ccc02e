//! Behaviour tests for each rule, and generated histories checked against a plain planner and the invariants.

mod daemons;
mod database;
mod fairness;
mod gangs;
mod histories;
mod invariants;
mod invariants_of_sharing;
mod limits;
mod matching;
mod notes;
mod pool;
mod preemption;
mod prefetch;
mod quotas;
mod reads;
mod reference;
mod reservations;
mod sizing;
mod specs;
mod standing;
mod stickiness;
mod strategies;
mod take_over;
mod verdicts;
