//! How long `migrate` takes on a large database of the previous release, and how long it holds up live traffic.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use slotwise::{CancellationToken, LocalPostgres};
use sqlx::{Connection, Executor, PgConnection};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use super::binaries::Binaries;
use crate::{
    contender::SLOTWISE,
    testbed::{enqueue_one, fresh_database},
};

/// Between two enqueues, and between two reports.
const PAUSE: Duration = Duration::from_millis(5);

/// The worker holds this many jobs, so that it has some to report while the schedulers change over.
const HELD_JOBS: usize = 2_000;

/// How long traffic runs before the migration and after it.
const MARGIN: Duration = Duration::from_secs(3);

type Span = Range<Instant>;

pub async fn print(postgres: &LocalPostgres, binaries: &Binaries, retained_jobs: u32) -> Result<()> {
    let url = &fresh_database(postgres).await?;
    binaries.previous.run(&["migrate"], url).await?;
    let worker = &fill(url, retained_jobs).await?;
    // The first exits at the migration, and the second waits for it.
    let _schedulers = [
        binaries.previous.spawn(&["scheduler", "--name", "previous"], url)?,
        binaries.current.spawn(&["scheduler", "--name", "current"], url)?,
    ];

    let (stop, (received, mut held)) = (&CancellationToken::new(), mpsc::unbounded_channel());
    let migrate = async {
        sleep(MARGIN).await;
        let ((), migration) = timed(binaries.current.run(&["migrate"], url)).await?;
        sleep(MARGIN).await;
        stop.cancel();
        Ok(migration)
    };
    let traffic = async {
        let all_held = async {
            while held.len() < HELD_JOBS {
                sleep(PAUSE).await;
            }
        };
        timeout(Duration::from_secs(60), all_held).await.context("the worker did not get its jobs")?;
        tokio::try_join!(migrate, enqueue(url, stop), report(url, worker, &mut held, stop))
    };
    let ((migration, enqueues, reports), ()) = tokio::try_join!(traffic, receive(url, worker, received, stop))?;

    let took = (migration.end - migration.start).as_secs_f64();
    println!("| `migrate` with {retained_jobs} retained jobs | {took:.2} s | | |");
    print_waits("enqueue", &enqueues, &migration)?;
    print_waits("report", &reports, &migration)
}

/// Returns the id of a worker for which `HELD_JOBS` jobs wait.
async fn fill(url: &str, retained_jobs: u32) -> Result<String> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::query(include_str!("retained_jobs.sql")).bind(i64::from(retained_jobs)).execute(&mut connection).await?;
    for statement in ["vacuum analyze", "checkpoint"] {
        connection.execute(statement).await?;
    }
    let held = i32::try_from(HELD_JOBS)?;
    sqlx::query(SLOTWISE.enqueue_range()).bind(1).bind(held).bind(0).execute(&mut connection).await?;
    let register = sqlx::query_scalar("select slotwise.register_worker('worker', '{noop}', $1)::text");
    Ok(register.bind(held).fetch_one(&mut connection).await?)
}

async fn enqueue(url: &str, stop: &CancellationToken) -> Result<Vec<Span>> {
    let (mut connection, mut calls) = (PgConnection::connect(url).await?, Vec::new());
    while !stop.is_cancelled() {
        calls.push(timed(enqueue_one(SLOTWISE, &mut connection, 0, false)).await?.1);
        sleep(PAUSE).await;
    }
    Ok(calls)
}

/// Has a connection of its own, or its waits would keep reports from being tried.
async fn receive(url: &str, worker: &str, held: mpsc::UnboundedSender<i64>, stop: &CancellationToken) -> Result<()> {
    let (mut connection, mut after) = (PgConnection::connect(url).await?, 0);
    while !stop.is_cancelled() {
        sqlx::query("select from slotwise.heartbeat($1::uuid)").bind(worker).execute(&mut connection).await?;
        let receive = sqlx::query_scalar("select assignment from slotwise.receive($1::uuid, $2)");
        for assignment in receive.bind(worker).bind(after).fetch_all(&mut connection).await? {
            held.send(assignment)?;
            after = assignment;
        }
        sleep(Duration::from_millis(200)).await;
    }
    Ok(())
}

async fn report(
    url: &str,
    worker: &str,
    held: &mut mpsc::UnboundedReceiver<i64>,
    stop: &CancellationToken,
) -> Result<Vec<Span>> {
    let (mut connection, mut calls) = (PgConnection::connect(url).await?, Vec::new());
    while !stop.is_cancelled() {
        let assignment = held.try_recv().context("the worker ran out of jobs, so no scheduler took over in time")?;
        let complete = sqlx::query_scalar("select slotwise.complete($1::uuid, $2)").bind(worker).bind(assignment);
        let (accepted, call): (bool, _) = timed(complete.fetch_one(&mut connection)).await?;
        ensure!(accepted, "the report of assignment {assignment} was refused");
        calls.push(call);
        sleep(PAUSE).await;
    }
    Ok(calls)
}

async fn timed<T, E>(call: impl Future<Output = Result<T, E>>) -> Result<(T, Span), E> {
    let start = Instant::now();
    Ok((call.await?, start..Instant::now()))
}

/// The calls after the migration count too, since each session then plans its statements anew.
fn print_waits(name: &str, calls: &[Span], migration: &Span) -> Result<()> {
    let (before, since) = calls.split_at(calls.partition_point(|call| call.end < migration.start));
    let during = since.iter().filter(|call| call.start < migration.end).count();
    ensure!(during > 0, "no {name} was tried during the migration");
    let [before, since] = [before, since]
        .map(|calls| calls.iter().map(|call| call.end - call.start).max().unwrap_or_default().as_secs_f64() * 1e3);
    println!("| Longest {name}, with {during} during it | {since:.0} ms | before it: {before:.0} ms | |");
    Ok(())
}
