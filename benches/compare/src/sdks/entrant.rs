//! Workers in another language, and their rate beside others'.

use std::time::Instant;

use anyhow::Result;
use slotwise::LocalPostgres;
use tokio::process::Command;

use crate::{
    contender::{Contender, Tuning},
    measures::{self, median},
    testbed::Testbed,
};

#[derive(Clone, Copy)]
pub struct Entrant<'a> {
    pub name: &'a str,
    /// Whose SQL and schedulers it uses.
    pub contender: Contender,
    /// Its workers for a database's URL. Each behaves as `processes.rs` describes.
    pub workers: &'a dyn Fn(&str) -> Vec<Command>,
}

impl Entrant<'_> {
    /// Enqueues the jobs on a fresh database, and returns when the work began.
    pub async fn start(self, postgres: &LocalPostgres, jobs: i64) -> Result<(Testbed, Instant)> {
        let mut testbed = Testbed::new(postgres, self.contender).await?;
        testbed.enqueue(jobs).await?;
        testbed.execute("analyze").await?;
        let mut commands = self.contender.commands(Tuning::Throughput, testbed.url())?;
        commands.truncate(self.schedulers());
        commands.extend((self.workers)(testbed.url()));
        let started = testbed.launch(commands).await?;
        Ok((testbed, started))
    }

    pub async fn rate(self, postgres: &LocalPostgres, jobs: i64) -> Result<f64> {
        let (mut testbed, started) = self.start(postgres, jobs).await?;
        measures::rate_since(&mut testbed, jobs, started).await
    }

    pub fn schedulers(self) -> usize {
        if let Contender::Slotwise { replicas } = self.contender { replicas } else { 0 }
    }
}

/// Runs all in turn, and prints a line for each of `ours` beside the peer. Its ratio is the median of the turns' own.
pub async fn print_rates(
    postgres: &LocalPostgres,
    jobs: i64,
    turns: u8,
    ours: &[Entrant<'_>],
    peer: Entrant<'_>,
) -> Result<()> {
    let (mut results, mut theirs) = (vec![Vec::new(); ours.len()], Vec::new());
    for _ in 0..turns {
        for (entrant, rates) in ours.iter().zip(&mut results) {
            rates.push(entrant.rate(postgres, jobs).await?);
        }
        theirs.push(peer.rate(postgres, jobs).await?);
    }
    eprintln!("every run: {results:.0?} beside {theirs:.0?}");
    for (entrant, rates) in ours.iter().zip(results) {
        let ratio = median(rates.iter().zip(&theirs).map(|(rate, other)| rate / other).collect());
        let (rate, other) = (median(rates), median(theirs.clone()));
        println!(
            "| {}, {jobs} jobs | {rate:.0} jobs/s | {}: {other:.0} jobs/s | {ratio:.2} |",
            entrant.name, peer.name
        );
    }
    Ok(())
}
