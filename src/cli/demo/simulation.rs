//! The handler of the jobs that only take time.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::{Context, Job};

/// The payload of all those kinds.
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
    context.cancellation_token().run_until_cancelled(sleep(duration)).await.context("told to stop")?;
    ensure!(context.attempt() > 1 || !matches!(simulation, Simulation::FailOnce { .. }), "flaky test");
    Ok(())
}
