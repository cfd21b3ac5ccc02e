//! The rows that measure batches.

mod large;
mod load;
mod rates;

use anyhow::Result;
use clap::{Args, value_parser};
use slotwise::LocalPostgres;

use self::load::Grouping;

#[derive(Args)]
#[command(next_help_heading = "For the rows of batches")]
pub struct Batches {
    /// How many members large-batch and batch-cancel have; the other rows grow and shrink with it
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = value_parser!(i64).range(10..))]
    members: i64,
}

impl Batches {
    pub async fn print_one(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        let jobs = self.members / 5;
        let measure = format!("{jobs} jobs in one batch");
        rates::print(postgres, jobs, turns, (&measure, Grouping::ONE_BATCH), ("plain jobs", Grouping::Plain)).await
    }

    pub async fn print_small(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        let (batches, size) = (self.members / 10, 4);
        let small = (&*format!("{batches} batches of {size}"), Grouping::Batches { size });
        rates::print(postgres, batches * size, turns, small, ("one batch", Grouping::ONE_BATCH)).await
    }

    pub async fn print_waiters(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        let (batches, size) = (self.members / 10, 2);
        let small = (&*format!("{batches} batches of {size}, each with a waiter"), Grouping::Awaited { size });
        let jobs = batches * (size + 1);
        rates::print(postgres, jobs, turns, small, ("one batch with a waiter", Grouping::Awaited { size: jobs - 1 }))
            .await
    }

    pub async fn print_large(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        large::print_end(postgres, self.members, turns).await
    }

    pub async fn print_cancel(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        large::print_cancel(postgres, self.members, turns).await
    }
}
