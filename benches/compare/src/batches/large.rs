//! One large batch with a waiter, which is worked off or cancelled.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use slotwise::LocalPostgres;
use sqlx::PgPool;
use tokio::time::sleep;

use super::load::{Grouping, QUEUE};
use crate::{
    contender::{SLOTWISE, Tuning},
    measures::{self, median, medians},
    testbed::Testbed,
};

const LAST_END: &str = "select extract(epoch from max(finished_at))::float8 from slotwise.jobs where batch = 'b0'";

pub async fn print_end(postgres: &LocalPostgres, members: i64, turns: u8) -> Result<()> {
    let mut runs = Vec::new();
    for _ in 0..turns {
        runs.push(work_off(postgres, members).await?);
    }
    let [delay, waiting, completed] = medians(&runs);
    println!("| A batch of {members}, last end to the waiter's start | {delay:.0} ms | | |");
    println!("| Its row of `batches`, all waiting | {waiting:.0} ms | | |");
    println!("| Its row of `batches`, all completed | {completed:.0} ms | | |");
    Ok(())
}

pub async fn print_cancel(postgres: &LocalPostgres, members: i64, turns: u8) -> Result<()> {
    let mut runs = Vec::new();
    for _ in 0..turns {
        runs.push(cancel(postgres, members).await?);
    }
    let [seconds, usual, usual_longest, middle, longest] = medians(&runs);
    println!("| Cancelling a batch of {members} | {seconds:.1} s | | |");
    for (measure, during, before) in [("p50", middle, usual), ("longest", longest, usual_longest)] {
        let ratio = during / before;
        println!(
            "| Another queue meanwhile, enqueue to start, {measure} | {during:.1} ms | before: {before:.1} ms | {ratio:.2} |"
        );
    }
    Ok(())
}

async fn with_batch(postgres: &LocalPostgres, members: i64) -> Result<Testbed> {
    let testbed = Testbed::new(postgres, SLOTWISE).await?;
    Grouping::Awaited { size: members }.enqueue(&testbed, members + 1).await?;
    testbed.execute("analyze").await?;
    Ok(testbed)
}

/// In milliseconds: the waiter's delay, and the time to read the batch's row before and after.
async fn work_off(postgres: &LocalPostgres, members: i64) -> Result<[f64; 3]> {
    let mut testbed = with_batch(postgres, members).await?;
    let waiting = read_row(&testbed.pool, "waiting", members).await?;
    testbed.start(Tuning::Throughput).await?;
    let (_, printed) = testbed.next_printed().await?;
    // Postgres runs on this machine, so it has the same clock.
    let waiter_started = (SystemTime::now() - printed.elapsed()).duration_since(UNIX_EPOCH)?.as_secs_f64();
    let completed = read_row(&testbed.pool, "completed", members).await?;
    let last_end: f64 = sqlx::query_scalar(LAST_END).fetch_one(&testbed.pool).await?;
    ensure!(waiter_started > last_end, "the waiter started before its batch had ended");
    Ok([(waiter_started - last_end) * 1e3, waiting, completed])
}

/// The milliseconds that it takes to read the whole row, which must count all the members in `column`.
async fn read_row(pool: &PgPool, column: &str, members: i64) -> Result<f64> {
    let started = Instant::now();
    let row = sqlx::query_scalar("select to_jsonb(b) from slotwise.batches b where name = 'b0'");
    let row: serde_json::Value = row.fetch_one(pool).await?;
    ensure!(row[column] == members, "the batch should have {members} {column}: {row}");
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

/// The seconds that cancelling takes. Then another queue's median and longest latency before it, and during it.
async fn cancel(postgres: &LocalPostgres, members: i64) -> Result<[f64; 5]> {
    let mut testbed = with_batch(postgres, members).await?;
    // Rounds keep placing members, and so meet those that are being cancelled, but the worker is never full.
    let trickle = "select slotwise.configure_queue($1, rate_limit => 10, rate_period => '100 ms')";
    sqlx::query(trickle).bind(QUEUE).execute(&testbed.pool).await?;
    let waiter = sqlx::query_scalar("select max(id) from slotwise.jobs").fetch_one(&testbed.pool).await?;
    let mut connection = testbed.connect().await?;
    let before = measures::idle_latencies(&mut testbed).await?;

    let cancelling = tokio::spawn(cancel_with_waiter(testbed.pool.clone(), waiter));
    let mut during = Vec::new();
    while during.is_empty() || !cancelling.is_finished() {
        during.push(measures::latency_of_one(&mut testbed, &mut connection, 0).await?);
    }
    let seconds = cancelling.await??;
    let longest = |latencies: &[f64]| latencies.iter().copied().fold(0.0, f64::max);
    Ok([seconds, median(before.clone()), longest(&before), median(during.clone()), longest(&during)])
}

/// The seconds until the members and the waiter are all cancelled.
async fn cancel_with_waiter(pool: PgPool, waiter: i64) -> Result<f64> {
    let started = Instant::now();
    sqlx::query("select slotwise.cancel_batch('b0')").execute(&pool).await?;
    // A member that was running or locked is cancelled a little later.
    let all_ended = "
        select j.state = 'cancelled' and b.finished_at is not null
        from slotwise.jobs j, slotwise.batch('b0') b where j.id = $1";
    while !sqlx::query_scalar(all_ended).bind(waiter).fetch_one(&pool).await? {
        ensure!(started.elapsed() < Duration::from_secs(300), "the batch is not cancelled after five minutes");
        sleep(Duration::from_millis(20)).await;
    }
    Ok(started.elapsed().as_secs_f64())
}
