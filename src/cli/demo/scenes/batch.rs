//! A batch that counts primes, and a waiter that adds up its results.

use std::{ops::Range, time::Duration};

use anyhow::Result;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::{
    Client, Context, Job,
    cli::demo::stage::{say, show_explanation, show_table},
};

const BATCH: &str = "primes";
const PARTS: u32 = 50;
const PART_SIZE: u32 = 2_000;

#[derive(Serialize, Deserialize)]
pub(in crate::cli::demo) struct CountPrimes(Range<u32>);

impl Job for CountPrimes {
    const KIND: &str = "count-primes";
}

pub(in crate::cli::demo) async fn count_primes(CountPrimes(numbers): CountPrimes, _: Context) -> Result<usize> {
    // Slow enough to watch.
    sleep(Duration::from_millis(500)).await;
    let is_prime = |&number: &u32| number > 1 && (2..=number.isqrt()).all(|divisor| number % divisor != 0);
    Ok(numbers.filter(is_prime).count())
}

#[derive(Serialize, Deserialize)]
pub(in crate::cli::demo) struct AddUp;

impl Job for AddUp {
    const KIND: &str = "add-up";
}

pub(in crate::cli::demo) async fn add_up(_: AddUp, context: Context) -> Result<usize> {
    let jobs: Vec<_> = context.batch_results::<usize>().try_collect().await?;
    Ok(jobs.iter().filter_map(|job| job.result).sum())
}

pub(in crate::cli::demo) async fn show(client: &Client) -> Result<()> {
    let part = |number: u32| CountPrimes(number * PART_SIZE..(number + 1) * PART_SIZE).batch(BATCH);
    client.enqueue_many((0..PARTS).map(part)).await?;
    let waiter = client.enqueue(AddUp.after_batch(BATCH)).await?;
    say(format!("{PARTS} jobs count the primes in a range each. Job {waiter} is to add up their results."))?;
    show_explanation(client, waiter).await?;

    let primes: usize = client.wait(waiter).await?;
    show_table(&[client.batch(BATCH).await?])?;
    say(format!("\nJob {waiter} has run: there are {primes} primes below {}.", PARTS * PART_SIZE))
}
