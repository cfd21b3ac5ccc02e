//! A job outlives its worker and the replica that placed it.

use std::time::Duration;

use anyhow::Result;

use crate::{
    Client, JobState, NewJob, PoolSettings,
    cli::demo::{
        process::Process,
        stage::{say, show_table, until, until_in_state},
    },
};

const EVICT_AFTER: Duration = Duration::from_secs(3);

pub(in crate::cli::demo) async fn show(client: &Client, database_url: &str) -> Result<()> {
    let impatient = PoolSettings::new().unhealthy_after(EVICT_AFTER).evict_after(EVICT_AFTER);
    client.configure_pool("default", impatient).await?;
    let start_machine = |name: &str| -> Result<[Process; 2]> {
        let worker = ["worker", "--name", name, "--kind", "render", "--", "sleep", "600"];
        Ok([Process::start(database_url, &["scheduler", "--name", name])?, Process::start(database_url, &worker)?])
    };

    say("The fleet has stopped. In its place, node-1 is a scheduler replica and a worker, as two processes.")?;
    let first = start_machine("node-1")?;
    let job = client.enqueue(NewJob::new("render", ())).await?;
    until_in_state(client, job, JobState::Running).await?;

    say(format!("It runs job {job}. Now node-2 joins, with a replica and a worker of its own."))?;
    let _second = start_machine("node-2")?;
    until(async || Ok(client.workers().await?.iter().any(|worker| worker.name == "node-2"))).await?;

    drop(first);
    say(format!("Both of node-1's processes get SIGKILL. Here a worker is evicted after {EVICT_AFTER:?} of silence."))?;
    until(async || Ok(client.job(job).await?.attempt > 1)).await?;
    show_table(&client.attempts(job).await?)
}
