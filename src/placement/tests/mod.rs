//! Behaviour tests for each rule, and generated histories checked against a plain planner and the invariants.

mod daemons;
mod database;
mod fairness;
mod gangs;
mod histories;
mod invariants;
mod limits;
mod matching;
mod notes;
mod pool;
mod prefetch;
mod reads;
mod reference;
mod reservations;
mod sizing;
mod specs;
mod stickiness;
mod strategies;
mod take_over;
mod verdicts;
