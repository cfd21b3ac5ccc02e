//! `slotwise gpus`. The workers of the SDKs read its JSON.

use std::collections::BTreeMap;

use clap::Args;
use serde_json::{Value, json};

use super::output::{Column, Output, Tabular, print_json, table};
use crate::{
    DetectedGpus,
    text::{joined, optional},
    worker::detected_gpus::{DEVICE, MEASURE_EVERY, Unit},
};

const EXAMPLES: &str = "\
Examples:
  slotwise gpus
  CUDA_VISIBLE_DEVICES=0,1 slotwise gpus --json";

/// List the NVIDIA GPUs that --detect-gpus would declare on this machine
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct ListGpus {
    /// Then print a line with the usage each second
    #[arg(long, requires = "json")]
    watch: bool,

    #[command(flatten)]
    output: Output,
}

impl ListGpus {
    pub(super) async fn run(self) -> anyhow::Result<()> {
        let gpus = DetectedGpus::detect()?;
        self.output.show(&declaration(&gpus), |_| {
            let labels = joined(gpus.labels().iter().map(|(key, value)| format!("{key}={value}")));
            format!("{}\n\nLabels: {labels}", table(gpus.units()))
        })?;
        if self.watch {
            // It ends with its reader, at a broken pipe.
            loop {
                tokio::time::sleep(MEASURE_EVERY).await;
                print_json(&json!({"usage": BTreeMap::from_iter(gpus.usage())}))?;
            }
        }
        Ok(())
    }
}

/// Keyed like the arguments of `register_worker` and `heartbeat`.
fn declaration(gpus: &DetectedGpus) -> Value {
    json!({
        "units": gpus.units(),
        "devices": {DEVICE: gpus.names()},
        "device_memory": BTreeMap::from_iter(gpus.memory().map(|sizes| (DEVICE, sizes))),
        "labels": gpus.labels(),
        "usage": BTreeMap::from_iter(gpus.usage()),
        "warnings": gpus.warnings(),
    })
}

impl Tabular for Unit {
    const NONE: &str = "No GPUs.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::number("GPU", |unit| unit.number.to_string()),
            Column::word("UNIT", |unit| unit.uuid.clone()),
            Column::prose("MODEL", |unit| unit.model.clone()),
            Column::number("MEMORY", |unit| optional(unit.memory.map(|bytes| format!("{}Mi", bytes >> 20)))),
            Column::number("IN USE", |unit| optional(unit.percent_in_use.map(|percent| format!("{percent}%")))),
        ]
    }
}
