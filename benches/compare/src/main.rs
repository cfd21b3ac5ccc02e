//! Runs slotwise and its peers in turn on one Postgres, and prints medians and ratios.

mod arena;
mod contender;
mod measures;
mod processes;
mod rows;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};
use slotwise::LocalPostgres;

use self::{
    processes::Process,
    rows::{Row, Table},
};

#[derive(Parser)]
struct Arguments {
    /// The rows to measure [default: all]
    rows: Vec<Row>,

    /// How many runs each median is taken over
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,

    #[command(subcommand)]
    child: Option<Child>,
}

#[derive(Subcommand)]
enum Child {
    /// Be one of a contender's processes
    #[command(hide = true)]
    Be { process: Process, url: String },
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { rows, runs, child } = Arguments::parse();
    if let Some(Child::Be { process, url }) = child {
        return process.run(&url).await;
    }

    let settings = LocalPostgres::builder().loopback().setting("max_connections", 200);
    let postgres = settings.setting("shared_buffers", "1GB").setting("max_wal_size", "4GB").start()?;
    let table = Table { postgres: &postgres, runs };
    println!("| Measure | Result | Beside | Ratio |\n|---|---|---|---|");
    for row in if rows.is_empty() { Row::value_variants() } else { &rows } {
        table.print(*row).await?;
    }
    Ok(())
}
