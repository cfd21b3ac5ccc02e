//! The demo's jobs. They only pretend to work, and each shows one thing about placement.

use std::{iter::repeat_n, time::Duration};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::{Client, Context, Job, JobId, NewDaemon, NewJob};

pub(super) const GPU_KINDS: &[&str] = &["train", "embed", "transcribe", "warm-cache"];
pub(super) const CI_KINDS: &[&str] = &["build", "test", "deploy"];
pub(super) const WEB_KINDS: &[&str] = &["checkout", "invoice", "thumbnail"];

/// The payload of every kind.
#[derive(Serialize, Deserialize)]
pub(super) enum Simulation {
    Work { seconds: f64 },
    FailOnce { seconds: f64 },
    RunForever,
}

impl Job for Simulation {
    const KIND: &str = "simulation";
}

pub(super) async fn simulate(simulation: Simulation, context: Context) -> Result<()> {
    let duration = match simulation {
        Simulation::Work { seconds } | Simulation::FailOnce { seconds } => Duration::from_secs_f64(seconds),
        Simulation::RunForever => Duration::MAX,
    };
    tokio::select! {
        () = sleep(duration) => {}
        () = context.shutting_down() => return Err(context.snooze(Duration::ZERO)),
    }
    ensure!(context.attempt() > 1 || !matches!(simulation, Simulation::FailOnce { .. }), "flaky test");
    Ok(())
}

/// Returns the one job that no worker can run.
pub(super) async fn enqueue(client: &Client) -> Result<JobId> {
    let job = |kind, seconds| NewJob::new(kind, Simulation::Work { seconds });

    client.enqueue(job("train", 4.0).requires("vram>=40").resource("gpu", 2).gang(2).gang_spread(true)).await?;
    client.enqueue_many(repeat_n(job("embed", 2.5).requires("model=h100").resource("gpu", 1), 2)).await?;
    client.enqueue(job("transcribe", 5.0).prefers("model=l4", 100).resource("gpu", 1)).await?;

    let for_arm = client.enqueue(job("build", 3.0).requires("arch=arm64").resource("cpu", 2)).await?;
    let large = client.enqueue(job("build", 3.0).resource("cpu", 12).resource("memory", "32Gi")).await?;
    let flaky = NewJob::new("test", Simulation::FailOnce { seconds: 1.5 }).retry_delay(Duration::from_secs(1));
    let flaky = client.enqueue(flaky).await?;
    client.enqueue(job("deploy", 1.5).depends_on([for_arm, large, flaky])).await?;

    client.enqueue_many(repeat_n(job("checkout", 1.5).sticky_key("cart-42"), 5)).await?;
    client.enqueue_many(repeat_n(job("invoice", 2.0).prefers("zone=b", 100).prefers("spot", -50), 3)).await?;
    client.enqueue_many((0..120).map(|number| job("thumbnail", 0.3 + f64::from(number % 7) * 0.15))).await?;

    let misfit = client.enqueue(job("train", 1.0).requires("vram>=141").resource("gpu", 1)).await?;
    client
        .put_daemon(NewDaemon::new("cache", NewJob::new("warm-cache", Simulation::RunForever).requires("vram")))
        .await?;
    Ok(misfit)
}
