//! The rows that run the `slotwise` binaries of this tree and of the previous release.

mod binaries;
mod cost;
pub mod cpu_time;
mod upgrade;

use anyhow::Result;
use clap::{Args, value_parser};
use slotwise::LocalPostgres;

use self::binaries::BinaryPaths;

#[derive(Args)]
#[command(next_help_heading = "For cost and upgrade")]
pub struct Releases {
    #[command(flatten)]
    paths: BinaryPaths,

    /// How many jobs each run of cost works off
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = value_parser!(u32).range(1..))]
    cost_jobs: u32,

    /// How many finished jobs the upgraded database holds
    #[arg(long, value_name = "N", default_value_t = 5_000_000, value_parser = value_parser!(u32).range(1..))]
    retained_jobs: u32,
}

impl Releases {
    pub async fn print_cost(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        cost::print(postgres, &self.paths.find_or_build().await?, self.cost_jobs, turns).await
    }

    pub async fn print_upgrade(&self, postgres: &LocalPostgres) -> Result<()> {
        upgrade::print(postgres, &self.paths.find_or_build().await?, self.retained_jobs).await
    }
}
