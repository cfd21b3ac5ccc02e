//! A job that no worker can run.

use anyhow::Result;

use crate::{
    Client, NewJob,
    cli::demo::{
        simulation::Simulation,
        stage::{cancel_all, say, show_explanation},
    },
};

const SELECTOR: &str = "vram>=141";

pub(in crate::cli::demo) async fn show(client: &Client) -> Result<()> {
    let job =
        client.enqueue(NewJob::new("train", Simulation::RunForever).requires(SELECTOR).resource("gpu", 1)).await?;
    say(format!("Job {job} requires {SELECTOR}, and does not start."))?;
    show_explanation(client, job).await?;
    cancel_all(client, &[job]).await
}
