//! `slotwise put-schedule` and `slotwise drop-schedule`

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::named::Named;
use crate::{
    Client, NewSchedule,
    cli::{
        job_flags::{JobFlags, new_job},
        output::Output,
    },
};

const EXAMPLES: &str = r#"Examples:
  slotwise put-schedule nightly '30 2 * * *' report --timezone Europe/Berlin
  slotwise put-schedule poll '*/10 * * * * *' fetch '{"feed": 7}' --unique-key feed-7"#;

/// Enqueue a job at every firing of a cron expression
///
/// A schedule of the same name is replaced.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct PutSchedule {
    /// A name for the schedule
    name: String,
    /// Five fields, six with seconds first, or a nickname such as @daily; quote it
    cron: String,
    /// The kind of its job
    kind: String,
    /// The job's input, as JSON [default: {}]
    #[arg(allow_negative_numbers = true)]
    payload: Option<String>,
    /// The IANA time zone of the expression
    #[arg(long, value_name = "ZONE", default_value = "UTC")]
    timezone: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: JobFlags,
}

impl PutSchedule {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let Self { name, cron, kind, payload, timezone, output, flags } = self;
        let job = flags.apply(new_job(&kind, payload.as_deref())?);
        client.put_schedule(NewSchedule::new(&name, cron, job).timezone(timezone)).await?;
        let sentence = format_args!("Saved schedule {name}; `slotwise schedules` shows its next firing.");
        output.done(json!({"schedule": name}), sentence)
    }
}

pub(super) async fn remove(client: &Client, Named { name, output }: Named) -> Result<()> {
    ensure!(client.drop_schedule(&name).await?, "no schedule is named {name:?}; see `slotwise schedules`");
    output.done(json!({"schedule": name}), format_args!("Dropped schedule {name}."))
}
