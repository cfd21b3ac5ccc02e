//! The rows that measure the workers of the SDKs.

mod entrant;
mod memory;
mod process_tree;
pub mod python;
mod typescript;

use clap::{Args, value_parser};

#[derive(Args)]
#[command(next_help_heading = "For the rows of the SDKs")]
pub struct Sdks {
    /// How many jobs each run of an SDK's rate works off
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = value_parser!(i64).range(10..))]
    sdk_jobs: i64,

    /// How many jobs a worker's memory is watched over
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = value_parser!(i64).range(10..))]
    memory_jobs: i64,
}
