//! The CPU time and the WAL that a no-op job costs, which vary far less between runs than a rate does.

use anyhow::Result;
use slotwise::LocalPostgres;
use sqlx::{Connection, Executor, PgConnection};

use super::{
    binaries::{Binaries, Binary},
    cpu_time,
};
use crate::{measures::medians, testbed::fresh_database};

/// Each measure with its unit, in the order of `Usage`.
const MEASURES: [(&str, &str); 4] =
    [("CPU time a job", "µs"), ("Of that, Postgres", "µs"), ("Of that, slotwise", "µs"), ("WAL a job", "bytes")];

type Usage = [f64; MEASURES.len()];

pub async fn print(postgres: &LocalPostgres, binaries: &Binaries, jobs: u32, turns: u8) -> Result<()> {
    let mut server = PgConnection::connect(&postgres.url()).await?;
    // It comes once a minute, so it would fall on only some of the runs.
    server.execute("alter system set autovacuum = off").await?;
    server.execute("select pg_reload_conf()").await?;

    let (mut current, mut previous) = (Vec::new(), Vec::new());
    for turn in 0..turns {
        let mut order = [(&binaries.current, &mut current), (&binaries.previous, &mut previous)];
        order.rotate_left(usize::from(turn % 2));
        for (binary, runs) in order {
            runs.push(usage_per_job(postgres, &mut server, binary, jobs).await?);
        }
    }
    server.execute("alter system reset autovacuum").await?;
    server.execute("select pg_reload_conf()").await?;

    let beside = &binaries.previous_name;
    for (((measure, unit), ours), theirs) in MEASURES.into_iter().zip(medians(&current)).zip(medians(&previous)) {
        println!("| {measure} | {ours:.1} {unit} | {beside}: {theirs:.1} {unit} | {:.3} |", ours / theirs);
    }
    Ok(())
}

async fn usage_per_job(
    postgres: &LocalPostgres,
    server: &mut PgConnection,
    binary: &Binary,
    jobs: u32,
) -> Result<Usage> {
    let url = fresh_database(postgres).await?;
    binary.run(&["migrate"], &url).await?;
    let before = usage_so_far(server).await?;
    binary.run(&["bench", "--keep", "--jobs", &jobs.to_string()], &url).await?;
    let after = usage_so_far(server).await?;
    Ok(std::array::from_fn(|index| (after[index] - before[index]) / f64::from(jobs)))
}

async fn usage_so_far(server: &mut PgConnection) -> Result<Usage> {
    let position = "select pg_backend_pid(), (pg_current_wal_insert_lsn() - '0/0')::float8";
    let (backend, wal): (i32, f64) = sqlx::query_as(position).fetch_one(server).await?;
    let (postgres, slotwise) = (cpu_time::of_server(backend.try_into()?)? * 1e6, cpu_time::of_ended_children()? * 1e6);
    Ok([postgres + slotwise, postgres, slotwise, wal])
}
