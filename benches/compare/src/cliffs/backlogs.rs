//! Backlogs of jobs that differ from each other.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use slotwise::{LocalPostgres, Scheduler};
use tokio::time::sleep;

use super::{
    other_work::{self, OneSlot},
    report::{in_turns, print_line},
    variety::Variety,
};
use crate::{
    contender::{SLOTWISE, Tuning},
    measures::{self, median},
    testbed::{Testbed, enqueue_one},
};

/// It keeps the jobs that it gets, so the others would fit it and wait only for its slots.
const STUCK_WORKER: &str = r#"
    select slotwise.configure_pool('default', unhealthy_after => '1 day', evict_after => '1 day');
    select slotwise.register_worker('stuck', '{other}', 8, resources => '{"memory": "1Ti"}')"#;

/// For a restarted scheduler to do what it put off until after its first placement.
const SETTLING: Duration = Duration::from_secs(10);

pub async fn print_rates(postgres: &LocalPostgres, jobs: i64, turns: u8) -> Result<()> {
    let cases = [Variety::None, Variety::Tenants(1_000), Variety::OwnKey];
    let rates = in_turns(turns, cases, async |variety| {
        let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
        variety.enqueue(&testbed, "noop", jobs).await?;
        Ok([measures::work_off(&mut testbed, jobs).await?])
    });
    let [[plain], varied @ ..] = rates.await?;
    for (variety, [rate]) in cases[1..].iter().zip(varied) {
        print_line(&format!("{jobs} jobs {variety}, worked off"), "jobs/s", rate, ("plain jobs", plain));
    }
    Ok(())
}

pub async fn print_freed_slot(postgres: &LocalPostgres, jobs: i64, turns: u8) -> Result<()> {
    let cases = [Variety::None, Variety::OwnPriority, Variety::OwnAmount];
    let [[alike], varied @ ..] = in_turns(turns, cases, async |variety| refill(postgres, jobs, variety).await).await?;
    for (variety, [time]) in cases[1..].iter().zip(varied) {
        print_line(&format!("A freed slot beside {jobs} jobs {variety}"), "ms", time, ("all alike", alike));
    }
    Ok(())
}

/// The mean milliseconds from one start to the next. A median would hide the pauses for verdicts.
async fn refill(postgres: &LocalPostgres, jobs: i64, variety: Variety) -> Result<[f64; 1]> {
    let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
    variety.enqueue(&testbed, other_work::KIND, jobs).await?;
    testbed.start(Tuning::Latency).await?;
    let mut worker = OneSlot::start(&testbed);
    let mut starts = Vec::new();
    for _ in 0..jobs.min(600) {
        starts.push(worker.next_start().await?);
    }
    let warm = &starts[starts.len() / 6..];
    Ok([(warm[warm.len() - 1] - warm[0]).as_secs_f64() * 1e3 / (warm.len() - 1) as f64])
}

pub async fn print_restart(postgres: &LocalPostgres, jobs: i64, turns: u8) -> Result<()> {
    const FIGURES: [(&str, &str); 5] = [
        ("`scheduler --once`", "ms"),
        ("restart to an unrelated job's start", "ms"),
        ("the scheduler's peak memory", "MiB"),
        ("`explain`", "ms"),
        ("`demand`", "ms"),
    ];
    let [empty] = in_turns(turns, [Variety::None], async |variety| restart(postgres, 0, variety).await).await?;
    // One at a time, since each takes minutes.
    for variety in [Variety::OwnKey, Variety::OwnPriority, Variety::OwnTenant, Variety::OwnAmount] {
        let [full] = in_turns(turns, [variety], async |variety| restart(postgres, jobs, variety).await).await?;
        for (((figure, unit), result), other) in FIGURES.into_iter().zip(full).zip(empty) {
            print_line(&format!("{jobs} jobs {variety}, {figure}"), unit, result, ("an empty queue", other));
        }
    }
    Ok(())
}

async fn restart(postgres: &LocalPostgres, jobs: i64, variety: Variety) -> Result<[f64; 5]> {
    let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
    testbed.execute(STUCK_WORKER).await?;
    let waiting = variety.enqueue(&testbed, other_work::KIND, jobs).await?;
    let began = Instant::now();
    Scheduler::new(testbed.pool.clone()).run_once().await?;
    let once = milliseconds(began.elapsed());

    enqueue_one(SLOTWISE, &mut testbed.connect().await?, 0, true).await?;
    let restarted = testbed.start(Tuning::Latency).await?;
    let placed = milliseconds(testbed.next_printed().await?.1 - restarted);
    sleep(SETTLING).await;

    // Those at either end of a list may be the ones that run. On an empty queue the unrelated job is the first.
    let explained = waiting.map_or(1, |first| first + (jobs - 1) % 10_000 / 2);
    let explain = time_of(async || {
        let reason = sqlx::query_scalar("select reason from slotwise.explain($1)").bind(explained);
        let reason: String = reason.fetch_one(&testbed.pool).await?;
        ensure!(!["pending", "no_scheduler"].contains(&&*reason), "explain gives the reason {reason}");
        Ok(())
    });
    let demand = time_of(async || testbed.execute("select * from slotwise.demand").await);
    let (explain, demand) = (explain.await?, demand.await?);
    Ok([once, placed, measures::peak_mebibytes(testbed.scheduler_pid()?)?, explain, demand])
}

/// The median milliseconds of three calls.
async fn time_of(call: impl AsyncFn() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..3 {
        let began = Instant::now();
        call().await?;
        times.push(milliseconds(began.elapsed()));
    }
    Ok(median(times))
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
