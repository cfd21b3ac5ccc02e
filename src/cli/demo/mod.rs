//! `slotwise demo`: a tour in scenes, with real schedulers and workers on a private Postgres.

mod fleet;
mod process;
mod progress;
mod scenes;
mod simulation;
mod stage;

use anyhow::Result;
use clap::Args;
use tokio::task::block_in_place;

use self::{
    fleet::Fleet,
    stage::{Stage, say},
};
use super::{output::note, signals::Shutdown};
use crate::{Client, LocalPostgres};

const EXAMPLES: &str = "\
Examples:
  slotwise demo
  PG_BIN=/opt/postgresql/bin slotwise demo   With Postgres's server programs in an unusual place";

const NEXT_STEPS: &str = "To try your own jobs, run `slotwise dev`, then `slotwise worker` and `slotwise enqueue`.";

/// Watch jobs being placed on a mixed fleet
///
/// A tour of about a minute: placement, shares of a GPU, preemption, a batch, a service's roll-out, and a crash. It
/// starts a private Postgres, scheduler replicas and workers, and removes them all again. It needs Postgres's server
/// programs but no GPU, and ignores DATABASE_URL.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Demo;

impl Demo {
    pub(super) async fn run(self) -> Result<()> {
        say(format!("Starting a private Postgres, {} scheduler replicas and a mixed fleet.", fleet::REPLICAS))?;
        let postgres = block_in_place(LocalPostgres::start)?;
        let pool = crate::connect(&postgres.url()).await?;
        crate::migrate(&pool).await?;

        let shutdown = Shutdown::on_signals()?;
        let mut fleet = Fleet::start(&pool);
        let outcome = shutdown.graceful.run_until_cancelled(tour(Client::new(pool), &postgres.url(), &mut fleet)).await;
        if outcome.is_none() {
            note("Interrupted. Stopping the fleet and removing its Postgres.");
        }
        shutdown.forced.run_until_cancelled(fleet.stop()).await;
        outcome.unwrap_or(Ok(()))
    }
}

async fn tour(client: Client, database_url: &str, fleet: &mut Fleet) -> Result<()> {
    let mut stage = Stage::new();
    let on_the_fleet = async {
        stage.play("The fleet", scenes::workers::show(&client)).await?;
        stage.play("Jobs go where they fit", scenes::placement::show(&client)).await?;
        stage.play("A job that waits says why", scenes::explain::show(&client)).await?;
        stage.play("Small jobs share a GPU", scenes::shares::show(&client)).await?;
        stage.play("A team takes back the GPUs that it lent", scenes::preemption::show(&client)).await?;
        stage.play("A job waits for a batch", scenes::batch::show(&client)).await?;
        stage.play("A service rolls out a new version", scenes::service::show(&client)).await
    };
    tokio::select! {
        shown = on_the_fleet => shown?,
        failure = fleet.failure() => return Err(failure),
    }
    // The fleet's replicas are threads of this process, which nothing could kill alone.
    fleet.stop().await;
    stage.play("A worker and a scheduler are killed", scenes::crash::show(&client, database_url)).await?;
    say(format!("\n{NEXT_STEPS}"))
}
