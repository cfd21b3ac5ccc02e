//! One run of each measure.

use std::{
    collections::HashMap,
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use sqlx::PgConnection;
use tokio::{task::JoinSet, time::sleep};

use crate::{
    contender::Tuning,
    testbed::{Testbed, enqueue_one},
};

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of each figure, over runs that have several.
pub fn medians<const FIGURES: usize>(runs: &[[f64; FIGURES]]) -> [f64; FIGURES] {
    eprintln!("every run: {runs:.1?}");
    std::array::from_fn(|figure| median(runs.iter().map(|run| run[figure]).collect()))
}

/// Jobs a second, from the workers' start to the last committed completion, for jobs that are already enqueued.
pub async fn work_off(testbed: &mut Testbed, jobs: i64) -> Result<f64> {
    let started = testbed.start(Tuning::Throughput).await?;
    rate_since(testbed, jobs, started).await
}

/// The same, for processes that run already.
pub async fn rate_since(testbed: &mut Testbed, jobs: i64, started: Instant) -> Result<f64> {
    // The database is asked only once the last job has run, so that the asking does not slow it.
    testbed.next_printed().await?;
    while !sqlx::query_scalar(testbed.contender.all_completed()).bind(jobs).fetch_one(&testbed.pool).await? {
        sleep(Duration::from_millis(2)).await;
    }
    Ok(jobs as f64 / started.elapsed().as_secs_f64())
}

/// Jobs a second, in lists of 10,000 on one connection.
pub async fn bulk_enqueue(testbed: &Testbed, own_option: Option<&str>, jobs: i64) -> Result<f64> {
    let started = Instant::now();
    match own_option {
        Some(option) => testbed.enqueue_keyed(option, jobs).await?,
        None => testbed.enqueue(jobs).await?,
    }
    Ok(jobs as f64 / started.elapsed().as_secs_f64())
}

/// Jobs a second, a commit each, from 32 connections while the workers work them off.
pub async fn single_enqueues(testbed: &mut Testbed) -> Result<f64> {
    const DURATION: Duration = Duration::from_secs(5);
    let mut connections = Vec::new();
    for _ in 0..32 {
        connections.push(testbed.connect().await?);
    }
    let (contender, started) = (testbed.contender, testbed.start(Tuning::Throughput).await?);
    let producers = JoinSet::from_iter(connections.into_iter().map(|mut connection| async move {
        let mut enqueued = 0;
        while started.elapsed() < DURATION {
            enqueue_one(contender, &mut connection, enqueued, false).await?;
            enqueued += 1;
        }
        anyhow::Ok(enqueued)
    }));
    let enqueued: u64 = producers.join_all().await.into_iter().sum::<Result<_>>()?;
    Ok(enqueued as f64 / started.elapsed().as_secs_f64())
}

/// Starts the processes, and gives the latencies of 300 jobs, one at a time.
pub async fn idle_latencies(testbed: &mut Testbed) -> Result<Vec<f64>> {
    const WARM_UP: usize = 20;
    let mut connection = testbed.connect().await?;
    testbed.start(Tuning::Latency).await?;
    let mut latencies = Vec::new();
    for n in 0..300 + WARM_UP as u64 {
        latencies.push(latency_of_one(testbed, &mut connection, n).await?);
    }
    Ok(latencies.split_off(WARM_UP))
}

/// The milliseconds from the enqueue call to the handler's start, after a pause of 15 to 35 ms.
pub async fn latency_of_one(testbed: &mut Testbed, connection: &mut PgConnection, n: u64) -> Result<f64> {
    sleep(Duration::from_millis(fastrand::u64(15..35))).await;
    let called = Instant::now();
    enqueue_one(testbed.contender, connection, n, true).await?;
    Ok((testbed.next_printed().await?.1 - called).as_secs_f64() * 1e3)
}

/// The median latency over the last 10 s of a minute at 2,000 single enqueues a second.
pub async fn steady_latency(testbed: &mut Testbed) -> Result<f64> {
    const PRODUCERS: u64 = 8;
    const PER_SECOND: u64 = 2_000;
    let (contender, started) = (testbed.contender, testbed.start(Tuning::Throughput).await?);
    let mut producers = JoinSet::new();
    for first in 0..PRODUCERS {
        let mut connection = testbed.connect().await?;
        producers.spawn(async move {
            let mut calls = Vec::new();
            for n in (first..60 * PER_SECOND).step_by(PRODUCERS as usize) {
                tokio::time::sleep_until((started + Duration::from_micros(n * 1_000_000 / PER_SECOND)).into()).await;
                let sampled = n >= 50 * PER_SECOND && n % 11 == 0;
                calls.extend(sampled.then(|| (n, Instant::now())));
                enqueue_one(contender, &mut connection, n, sampled).await?;
            }
            anyhow::Ok(calls)
        });
    }
    let mut called_at = HashMap::new();
    for calls in producers.join_all().await {
        called_at.extend(calls?);
    }
    let mut latencies = Vec::new();
    for _ in 0..called_at.len() {
        let (n, handled_at) = testbed.next_printed().await?;
        latencies.push((handled_at - called_at[&n]).as_secs_f64() * 1e3);
    }
    Ok(median(latencies))
}

/// The running scheduler's peak memory in MiB, and the percentage of a core that it uses over 20 idle seconds.
pub async fn scheduler_size(testbed: &Testbed) -> Result<(f64, f64)> {
    const IDLE: Duration = Duration::from_secs(20);
    let process = format!("/proc/{}", testbed.scheduler_pid()?);
    let cpu_seconds = || -> Result<f64> {
        let nanoseconds = fs::read_dir(format!("{process}/task"))?.map(|thread| {
            let statistics = fs::read_to_string(thread?.path().join("schedstat"))?;
            anyhow::Ok(statistics.split(' ').next().context("an empty schedstat")?.parse::<f64>()?)
        });
        Ok(nanoseconds.sum::<Result<f64>>()? / 1e9)
    };
    let before = cpu_seconds()?;
    sleep(IDLE).await;
    let percent = (cpu_seconds()? - before) / IDLE.as_secs_f64() * 100.0;
    Ok((peak_mebibytes(testbed.scheduler_pid()?)?, percent))
}

pub fn peak_mebibytes(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
