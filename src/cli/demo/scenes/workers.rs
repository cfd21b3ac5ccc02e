//! What the workers have declared.

use anyhow::Result;

use crate::{
    Client,
    cli::{
        demo::{
            fleet,
            stage::{say, show_table, until_some},
        },
        output::{Column, Tabular},
    },
    text::{amounts, pairs},
    views,
};

pub(in crate::cli::demo) async fn show(client: &Client) -> Result<()> {
    say("Workers declare labels, resources and devices. These GPUs are made up, and most jobs only take time.")?;
    let size = fleet::workers().len();
    let workers = until_some(async || Ok(Some(client.workers().await?).filter(|all| all.len() == size))).await?;
    show_table(&Vec::from_iter(workers.into_iter().map(WorkerRow)))
}

struct WorkerRow(views::Worker);

impl Tabular for WorkerRow {
    const NONE: &str = "No workers.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("WORKER", |Self(worker)| worker.name.clone()),
            Column::number("SLOTS", |Self(worker)| worker.slots.to_string()),
            Column::word("LABELS", |Self(worker)| pairs(&worker.labels)),
            Column::word("RESOURCES", |Self(worker)| amounts(&worker.resources)),
        ]
    }
}
