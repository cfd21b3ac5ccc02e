//! `slotwise put-daemon` and `slotwise stop-daemon`

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::named::Named;
use crate::{
    Client, NewDaemon, Restart,
    cli::{
        job_flags::{Needs, new_job},
        output::Output,
        values::word,
    },
};

/// Keep a job running on every worker that matches it
///
/// A daemon of the same name is replaced, worker by worker.
#[derive(Args)]
#[command(after_help = "Example:\n  slotwise put-daemon warmer warm_cache '{\"model\": \"a\"}' --requires gpu")]
pub(in crate::cli) struct PutDaemon {
    /// A name for the daemon
    name: String,
    /// The kind of its job
    kind: String,
    /// The job's input, as JSON [default: {}]
    #[arg(allow_negative_numbers = true)]
    payload: Option<String>,
    /// When the job starts again on a worker where it ended
    #[arg(long, value_name = "WHEN", default_value = "always", value_parser = word::<Restart>(Restart::WORDS))]
    restart: Restart,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    needs: Needs,
}

impl PutDaemon {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let Self { name, kind, payload, restart, output, needs } = self;
        let job = needs.apply(new_job(&kind, payload.as_deref())?);
        client.put_daemon(NewDaemon::new(&name, job).restart(restart)).await?;
        output.done(json!({"daemon": name}), format_args!("Saved daemon {name}; `slotwise daemons` shows how it runs."))
    }
}

pub(super) async fn stop(client: &Client, Named { name, output }: Named) -> Result<()> {
    client.stop_daemon(&name).await?;
    output.done(json!({"daemon": name}), format_args!("Daemon {name} is stopping on every worker."))
}
