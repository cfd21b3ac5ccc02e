//! What a scheduler that has nothing to place costs Postgres.

use std::time::Duration;

use anyhow::Result;
use slotwise::LocalPostgres;
use sqlx::Executor;
use tokio::time::sleep;

use super::report::{in_turns, print_line};
use crate::{
    contender::{SLOTWISE, Tuning},
    releases::cpu_time,
    testbed::Testbed,
};

/// Long enough for the feed to be folded.
const SETTLING: Duration = Duration::from_secs(15);
const WATCHED: Duration = Duration::from_secs(20);

/// Each has settings, and a finished job that retention must watch.
const USE_QUEUES: &str = "
    select count(slotwise.cancel(slotwise.enqueue('other', queue => name)))
    from generate_series(1, $1) n, concat('q', n) name, slotwise.configure_queue(name, weight => 2)";

const ENQUEUE_SINGLY: &str = "select count(slotwise.enqueue('other')) from generate_series(1, $1)";

pub async fn print_empty_queues(postgres: &LocalPostgres, queues: i64, turns: u8) -> Result<()> {
    let loads = in_turns(turns, [1, queues], async |queues| {
        let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
        sqlx::query(USE_QUEUES).bind(queues).execute(&testbed.pool).await?;
        idle_load(&mut testbed).await
    });
    let [[one], [many]] = loads.await?;
    print_line(&format!("Postgres, idle with {queues} empty queues"), "% of a core", many, ("with one", one));
    Ok(())
}

pub async fn print_open_transaction(postgres: &LocalPostgres, enqueues: i64, turns: u8) -> Result<()> {
    let loads = in_turns(turns, [1, enqueues], async |enqueues| {
        let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
        let mut application = testbed.connect().await?;
        application.execute("begin").await?;
        sqlx::query(ENQUEUE_SINGLY).bind(enqueues).execute(&mut application).await?;
        idle_load(&mut testbed).await
    });
    let [[one], [many]] = loads.await?;
    let measure = format!("Postgres, idle beside an open transaction with {enqueues} enqueues");
    print_line(&measure, "% of a core", many, ("with one", one));
    Ok(())
}

/// The percentage of a core that the whole server uses.
async fn idle_load(testbed: &mut Testbed) -> Result<[f64; 1]> {
    testbed.execute("vacuum analyze").await?;
    testbed.start(Tuning::Latency).await?;
    sleep(SETTLING).await;
    let backend: i32 = sqlx::query_scalar("select pg_backend_pid()").fetch_one(&testbed.pool).await?;
    let before = cpu_time::of_server(backend.try_into()?)?;
    sleep(WATCHED).await;
    Ok([(cpu_time::of_server(backend.try_into()?)? - before) / WATCHED.as_secs_f64() * 100.0])
}
