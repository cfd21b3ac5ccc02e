//! `slotwise drain`

use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::named::Named;
use crate::{
    Client,
    cli::{
        failure::{Exit, TIMED_OUT},
        output::note,
        values::duration,
    },
    client::watch::WorkerLoad,
    store::connect::within,
    text::count,
    views::WorkerStatus::{Active, Busy, Idle, Paused},
};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Give a worker no new jobs, also after it restarts
#[derive(Args)]
#[command(after_help = "Examples:\n  slotwise drain gpu-1\n  slotwise drain gpu-1 --wait --timeout 6h && reboot")]
pub(in crate::cli) struct Drain {
    #[command(flatten)]
    worker: Named,
    /// Wait until it holds no job
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long, with exit status 124; it stays drained
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "wait")]
    timeout: Option<Duration>,
}

impl Drain {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let Named { name, output } = self.worker;
        client.drain_worker(&name).await?;
        if self.wait {
            until_empty(client, &name, self.timeout.unwrap_or(Duration::MAX)).await?;
        }
        let jobs = if self.wait { "holds no job" } else { "finishes any jobs that it holds" };
        output.done(
            json!({"worker": name}),
            format_args!("Worker {name} {jobs} and gets no more, until `slotwise resume`."),
        )
    }
}

async fn until_empty(client: &Client, name: &str, limit: Duration) -> Result<()> {
    let (started, mut last_remark) = (Instant::now(), String::new());
    loop {
        let remark = match within(TIME_LIMIT, client.worker_load(name)).await {
            Ok(Some(WorkerLoad { status: Idle | Active | Busy | Paused, .. })) => {
                bail!("worker {name} was resumed meanwhile, and gets jobs again")
            }
            Ok(None | Some(WorkerLoad { running: 0, .. })) => return Ok(()),
            Ok(Some(load)) => format!("Waiting for {} on worker {name}.", count(load.running, "job")),
            Err(error) if error.is_transient() => "Waiting for the database.".to_owned(),
            Err(error) => return Err(error.into()),
        };
        if started.elapsed() >= limit {
            return Err(Exit::saying(TIMED_OUT, format!("the time is up, and worker {name} may still hold jobs")));
        }
        if remark != last_remark {
            note(&remark);
            last_remark = remark;
        }
        sleep(LOOK_EVERY).await;
    }
}
