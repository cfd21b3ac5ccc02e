//! A service whose copies are replaced one at a time.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::{
    Client, Context, Job, NewDaemon,
    cli::demo::stage::{say, until},
    text::joined,
};

const SERVICE: &str = "llm";
const REPLICAS: u32 = 2;
const TIME_TO_LOAD: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub(in crate::cli::demo) struct Serve {
    model: String,
}

impl Job for Serve {
    const KIND: &str = "serve";
}

pub(in crate::cli::demo) async fn serve(_: Serve, context: Context) -> Result<()> {
    sleep(TIME_TO_LOAD).await;
    context.set_ready(true, Some(":8000")).await?;
    context.cancelled().await;
    Ok(())
}

pub(in crate::cli::demo) async fn show(client: &Client) -> Result<()> {
    say(format!(
        "{REPLICAS} copies of a model are wanted, on any GPUs. `slotwise endpoints` lists those that are ready:\n"
    ))?;
    roll_out(client, "v1").await?;
    say("\nNow v2 is wanted. An old copy stops only when its successor is ready:\n")?;
    roll_out(client, "v2").await
}

/// Prints the endpoints at each change, until all serve `model`.
async fn roll_out(client: &Client, model: &str) -> Result<()> {
    let mut shown = endpoints(client).await?;
    let copy = Serve { model: model.to_owned() }.resource("gpu", 1);
    client.put_daemon(NewDaemon::new(SERVICE, copy).replicas(REPLICAS).wait_for_ready(true)).await?;
    until(async || {
        let listed = endpoints(client).await?;
        if listed != shown {
            say(format!("  {}", joined(listed.iter().map(|(address, served)| format!("{address} {served}")))))?;
            shown = listed;
        }
        Ok(shown.len() == REPLICAS as usize && shown.iter().all(|(_, served)| served == model))
    })
    .await
}

/// The address and the model of each.
async fn endpoints(client: &Client) -> Result<Vec<(String, String)>> {
    let mut listed = Vec::new();
    for endpoint in client.endpoints(Some(SERVICE)).await? {
        let Serve { model } = serde_json::from_str(client.job(endpoint.job_id).await?.payload.get())?;
        listed.push((endpoint.address.unwrap_or(endpoint.worker), model));
    }
    Ok(listed)
}
