//! `slotwise pause-queue` and `slotwise resume-queue`

use anyhow::Result;
use serde_json::json;

use super::named::Named;
use crate::Client;

pub(super) async fn pause(client: &Client, Named { name, output }: Named) -> Result<()> {
    client.pause_queue(&name).await?;
    output
        .done(json!({"queue": name}), format_args!("Queue {name} starts no more jobs, until `slotwise resume-queue`."))
}

pub(super) async fn resume(client: &Client, Named { name, output }: Named) -> Result<()> {
    client.resume_queue(&name).await?;
    output.done(json!({"queue": name}), format_args!("Queue {name} starts jobs again."))
}
