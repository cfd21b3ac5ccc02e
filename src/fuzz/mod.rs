//! Fuzzers of the parsers that are ours. Each compares its parser with a model that is written from the manual.
//!
//! Those of the parsers in SQL are here. That of arrays and that of the command socket are each a `fuzz.rs` beside
//! their parser. As tests they try a few inputs from a fixed seed; `make fuzz` gives each `FUZZ_SECONDS`.

mod database;
mod mutation;
mod quantities;
mod run;
mod schedules;
mod selectors;

pub(crate) use database::Database;
pub(crate) use mutation::{digits, mutated, pick};
pub(crate) use run::{Run, Verdict};
