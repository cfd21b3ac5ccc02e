//! How fast the same jobs are enqueued and worked off in two groupings.

use std::time::Instant;

use anyhow::Result;
use slotwise::LocalPostgres;

use super::load::Grouping;
use crate::{
    contender::SLOTWISE,
    measures::{self, medians},
    testbed::Testbed,
};

const STAGES: [&str; 3] = ["enqueued", "worked off", "enqueued and worked off"];

pub async fn print(
    postgres: &LocalPostgres,
    jobs: i64,
    turns: u8,
    (measure, hard): (&str, Grouping),
    (beside, easy): (&str, Grouping),
) -> Result<()> {
    let (mut results, mut others) = (Vec::new(), Vec::new());
    for turn in 0..turns {
        let mut order = [(hard, &mut results), (easy, &mut others)];
        order.rotate_left(usize::from(turn % 2));
        for (grouping, runs) in order {
            runs.push(rates(postgres, jobs, grouping).await?);
        }
    }
    for ((stage, result), other) in STAGES.into_iter().zip(medians(&results)).zip(medians(&others)) {
        println!("| {measure}, {stage} | {result:.0} jobs/s | {beside}: {other:.0} jobs/s | {:.2} |", result / other);
    }
    Ok(())
}

/// Jobs a second, for each of the stages.
async fn rates(postgres: &LocalPostgres, jobs: i64, grouping: Grouping) -> Result<[f64; STAGES.len()]> {
    let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
    let started = Instant::now();
    grouping.enqueue(&testbed, jobs).await?;
    let enqueued = jobs as f64 / started.elapsed().as_secs_f64();
    testbed.execute("analyze").await?;
    let worked_off = measures::work_off(&mut testbed, jobs).await?;
    Ok([enqueued, worked_off, (enqueued.recip() + worked_off.recip()).recip()])
}
