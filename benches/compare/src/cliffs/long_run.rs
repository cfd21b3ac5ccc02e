//! Producers, scheduler, worker and retention all at full speed, with autovacuum at its defaults.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Result, bail};
use slotwise::LocalPostgres;
use sqlx::PgConnection;
use tokio::{sync::Semaphore, task::JoinSet, time::sleep_until};

use super::report::print_line;
use crate::{
    contender::{SLOTWISE, Tuning},
    testbed::Testbed,
};

const MINUTE: Duration = Duration::from_secs(60);
const PRODUCERS: usize = 2;
const LIST_JOBS: i64 = 5_000;
/// Producers wait only when so many lists do. A backlog that grew without end would grow the database too.
const MOST_WAITING_LISTS: usize = 10;

/// The jobs that are stored, told from their ids since counting them would slow the run, and the size in MiB.
const STORED: &str = "
    select (select coalesce(max(id) - min(id) + 1, 0) from slotwise.job), pg_database_size(current_database()) / 2 ^ 20";

pub async fn print(postgres: &LocalPostgres, minutes: u32) -> Result<()> {
    let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
    testbed.execute("select slotwise.configure_queue('default', retention => '10 seconds')").await?;
    let (room, enqueued) = (Arc::new(Semaphore::new(MOST_WAITING_LISTS)), Arc::new(AtomicI64::new(0)));
    let started = testbed.start(Tuning::Throughput).await?;
    let mut producers = JoinSet::new();
    for _ in 0..PRODUCERS {
        producers.spawn(produce(testbed.connect().await?, room.clone(), enqueued.clone()));
    }

    let (mut handled, mut rates, mut sizes) = (0, Vec::new(), Vec::new());
    for minute in 1..=minutes {
        let handled_before = handled;
        loop {
            tokio::select! {
                printed = testbed.next_printed() => drop(printed?),
                Some(ended) = producers.join_next() => bail!("a producer has ended: {ended:?}"),
                () = sleep_until((started + MINUTE * minute).into()) => break,
            }
            handled += LIST_JOBS;
            room.add_permits(1);
        }
        let (rate, backlog) =
            ((handled - handled_before) as f64 / MINUTE.as_secs_f64(), enqueued.load(Relaxed) - handled);
        let (stored, size): (i64, f64) = sqlx::query_as(STORED).fetch_one(&testbed.pool).await?;
        rates.push(rate);
        sizes.push(size);
        println!(
            "| Minute {minute} at full speed | {rate:.0} jobs/s | {backlog} waiting, {stored} stored, {size:.0} MiB | {:.2} |",
            rate / rates[0]
        );
    }

    let mean = rates.iter().sum::<f64>() / rates.len() as f64;
    print_line(&format!("{minutes} minutes at full speed"), "jobs/s", mean, ("the first", rates[0]));
    print_line("The database at the end", "MiB", sizes[sizes.len() - 1], ("half way", sizes[(sizes.len() - 1) / 2]));
    Ok(())
}

/// The last job of each list prints its number.
async fn produce(mut connection: PgConnection, room: Arc<Semaphore>, enqueued: Arc<AtomicI64>) -> Result<()> {
    loop {
        room.acquire().await?.forget();
        let list = sqlx::query(SLOTWISE.enqueue_range()).bind(1_i64).bind(LIST_JOBS).bind(LIST_JOBS);
        list.execute(&mut connection).await?;
        enqueued.fetch_add(LIST_JOBS, Relaxed);
    }
}
