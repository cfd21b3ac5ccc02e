//! The rows that hang on how soon one job's end leads to another's start.

use anyhow::Result;
use slotwise::LocalPostgres;

use crate::{
    contender::{
        Contender::{self, GraphileRust},
        SLOTWISE,
    },
    measures::{self, median, medians},
    processes::Process,
    testbed::Testbed,
};

const SHORT_JOBS: i64 = 30_000;
const NO_OP_JOBS: i64 = 200_000;
const CHAIN_STEPS: usize = 500;

const ENQUEUE_STEP: &str =
    "select slotwise.enqueue('noop', jsonb_build_object('n', $1, 'print', true), depends_on => nullif($2, '{}'))";

pub async fn print_short_jobs(postgres: &LocalPostgres, runs: u8) -> Result<()> {
    let mut turns = Vec::new();
    for _ in 0..runs {
        let peer = rate(postgres, GraphileRust, Process::GraphileShort, SHORT_JOBS).await?;
        let plain = rate(postgres, SLOTWISE, Process::SlotwiseShort, SHORT_JOBS).await?;
        let auto = rate(postgres, SLOTWISE, Process::SlotwiseShortAuto, SHORT_JOBS).await?;
        turns.push([peer, plain, auto]);
    }
    let [peer, plain, auto] = medians(&turns);
    for (measure, rate) in [("10 ms jobs on 100 slots", plain), ("The same with an automatic prefetch", auto)] {
        println!("| {measure} | {rate:.0} jobs/s | {GraphileRust}: {peer:.0} jobs/s | {:.2} |", rate / peer);
    }
    Ok(())
}

pub async fn print_auto_prefetch(postgres: &LocalPostgres, runs: u8) -> Result<()> {
    let mut turns = Vec::new();
    for _ in 0..runs {
        let by_hand = rate(postgres, SLOTWISE, Process::SlotwiseWorker, NO_OP_JOBS).await?;
        turns.push([by_hand, rate(postgres, SLOTWISE, Process::SlotwiseAuto, NO_OP_JOBS).await?]);
    }
    let [by_hand, auto] = medians(&turns);
    let ratio = auto / by_hand;
    println!("| No-op jobs, automatic prefetch | {auto:.0} jobs/s | set by hand: {by_hand:.0} jobs/s | {ratio:.2} |");
    Ok(())
}

pub async fn print_chain(postgres: &LocalPostgres, runs: u8) -> Result<()> {
    let mut turns = Vec::new();
    for _ in 0..runs {
        let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
        let lone = median(measures::idle_latencies(&mut testbed).await?);
        turns.push([lone, chain_step(&mut testbed).await?]);
    }
    let [lone, step] = medians(&turns);
    println!("| A step in a chain, p50 | {step:.2} ms | a lone job's start: {lone:.2} ms | {:.2} |", step / lone);
    Ok(())
}

async fn rate(postgres: &LocalPostgres, contender: Contender, worker: Process, jobs: i64) -> Result<f64> {
    let mut testbed = Testbed::new(postgres, contender).await?;
    testbed.enqueue(jobs).await?;
    testbed.execute("analyze").await?;
    let processes = (contender == SLOTWISE).then_some(Process::SlotwiseScheduler).into_iter().chain([worker]);
    let commands = processes.map(|process| process.command(testbed.url())).collect::<Result<_>>()?;
    let started = testbed.launch(commands).await?;
    measures::rate_since(&mut testbed, jobs, started).await
}

/// The median of the milliseconds from a job's start to that of the job which depends on it.
async fn chain_step(testbed: &mut Testbed) -> Result<f64> {
    let mut transaction = testbed.pool.begin().await?;
    let mut parents = Vec::<i64>::new();
    for step in 0..=CHAIN_STEPS as i64 {
        parents = sqlx::query_scalar(ENQUEUE_STEP).bind(step).bind(parents).fetch_all(&mut *transaction).await?;
    }
    transaction.commit().await?;
    let mut starts = Vec::new();
    for _ in 0..=CHAIN_STEPS {
        starts.push(testbed.next_printed().await?.1);
    }
    Ok(median(starts.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64() * 1e3).collect()))
}
