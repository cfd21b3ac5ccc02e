//! The dashboard of a large installation: how soon each page comes, and what open pages cost the scheduler.

mod pages;

use std::{
    thread::available_parallelism,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use slotwise::LocalPostgres;
use tokio::{task::JoinSet, time::sleep};

use self::pages::{OPEN_PAGES, PAGES, Server};
use crate::{
    contender::{SLOTWISE, Tuning},
    measures::medians,
    testbed::Testbed,
};

/// As often as a page's script asks.
const UPDATE_EVERY: Duration = Duration::from_secs(2);
/// Until each open page has been read a few times, and so has its usual pace.
const SETTLING: Duration = Duration::from_secs(6);
const JOBS: i64 = 200_000;
/// Of `JOBS` each, so that a turn outlasts the rest between two costly readings.
const ROUNDS: usize = 10;

const GPU_AND_RENDER_JOBS_RUN: &str = "select count(*) >= 9000 from slotwise.assignment where not of_daemon";

pub async fn print(postgres: &LocalPostgres, turns: u8) -> Result<()> {
    let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
    testbed.execute(include_str!("installation.sql")).await?;
    // Or else each turn would leave the next a larger database.
    testbed.execute("select slotwise.configure_queue('default', retention => '0')").await?;
    testbed.execute("vacuum analyze").await?;
    let started = testbed.start(Tuning::Throughput).await?;
    while !sqlx::query_scalar(GPU_AND_RENDER_JOBS_RUN).fetch_one(&testbed.pool).await? {
        ensure!(started.elapsed() < Duration::from_secs(300), "the installation's jobs have not started");
        sleep(Duration::from_millis(200)).await;
    }
    testbed.execute("vacuum analyze").await?;
    print_pages(&testbed, turns).await?;
    print_cost(&mut testbed, turns).await
}

async fn print_pages(testbed: &Testbed, turns: u8) -> Result<()> {
    for page in PAGES {
        let mut runs = Vec::new();
        for _ in 0..turns {
            // A new dashboard has read nothing, and has no connection yet but the first.
            let server = Server::start(testbed.url()).await?;
            let (first, bytes) = server.get(page).await?;
            let mut slowest_update = Duration::ZERO;
            for _ in 0..2 {
                sleep(UPDATE_EVERY).await;
                slowest_update = slowest_update.max(server.get(page).await?.0);
            }
            runs.push([first.as_secs_f64() * 1000.0, slowest_update.as_secs_f64() * 1000.0, bytes as f64 / 1000.0]);
        }
        let [first, update, kilobytes] = medians(&runs);
        println!("| Dashboard, `/{page}` | {first:.0} ms, {kilobytes:.0} kB | while open: {update:.0} ms | |");
    }
    Ok(())
}

async fn print_cost(testbed: &mut Testbed, turns: u8) -> Result<()> {
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..turns {
        for (open, runs) in [&[], &OPEN_PAGES[..]].into_iter().zip(&mut runs) {
            runs.push(work_beside(testbed, open).await?);
        }
    }
    eprintln!("every run: {runs:.1?}");
    let [[alone, cpu_alone], [watched, cpu_watched]] = runs.map(|runs| medians(&runs));
    println!(
        "| Jobs worked off beside ten open pages | {watched:.0} jobs/s | with none: {alone:.0} jobs/s | {:.2} |",
        watched / alone
    );
    println!(
        "| The dashboard's CPU time meanwhile | {cpu_watched:.1}% of the machine | with none: {cpu_alone:.1}% | |"
    );
    Ok(())
}

/// The rate, and the percentage of all cores that the dashboard takes, which varies far less.
async fn work_beside(testbed: &mut Testbed, open_pages: &[&'static str]) -> Result<[f64; 2]> {
    let server = Server::start(testbed.url()).await?;
    let mut viewers = JoinSet::from_iter(open_pages.iter().map(|page| server.keep_open(page, UPDATE_EVERY)));
    sleep(SETTLING).await;
    let (started, before) = (Instant::now(), Server::cpu_seconds(&testbed.pool, !open_pages.is_empty()).await?);
    let rate = rate(testbed).await?;
    let cores_used =
        (Server::cpu_seconds(&testbed.pool, !open_pages.is_empty()).await? - before) / started.elapsed().as_secs_f64();
    if let Some(failure) = viewers.try_join_next() {
        failure??;
    }
    Ok([rate, 100.0 * cores_used / available_parallelism()?.get() as f64])
}

/// Jobs a second, from the queue's resumption until the last has run.
async fn rate(testbed: &mut Testbed) -> Result<f64> {
    let mut working = Duration::ZERO;
    for _ in 0..ROUNDS {
        testbed.execute("select slotwise.pause_queue('default')").await?;
        testbed.enqueue(JOBS).await?;
        let started = Instant::now();
        testbed.execute("select slotwise.resume_queue('default')").await?;
        working += testbed.next_printed().await?.1 - started;
    }
    Ok(JOBS as f64 * ROUNDS as f64 / working.as_secs_f64())
}
