//! `slotwise scheduler`

use anyhow::Context as _;
use clap::Args;

use super::{Context, listen, signals::Shutdown};
use crate::{Metrics, Scheduler};

const EXAMPLES: &str = "\
Examples:
  slotwise scheduler                         Run until SIGTERM or Ctrl-C
  slotwise scheduler --once                  Place what can be placed, then exit
  slotwise scheduler --poll-only             Run behind PgBouncer in transaction mode
  slotwise scheduler --listen 0.0.0.0:9568   Serve metrics and health probes";

/// Run a scheduler replica, which places jobs on workers
///
/// Run two or more: any replica can do all the work. Once started, it outwaits a database that is down.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct RunScheduler {
    /// Run every sweep and round until nothing more changes, then exit
    #[arg(long)]
    once: bool,

    /// Use no LISTEN, and nothing else that a transaction-mode pooler breaks
    #[arg(long)]
    poll_only: bool,

    /// What to call this replica in the view `schedulers`
    #[arg(long)]
    name: Option<String>,

    /// Serve /metrics, /healthz and /readyz at this host:port
    #[arg(long, value_name = "ADDR", conflicts_with = "once")]
    listen: Option<String>,
}

impl RunScheduler {
    pub(super) async fn run(self, context: &Context) -> anyhow::Result<()> {
        let pool = if self.once { context.pool().await? } else { context.lazy_pool().await? };
        let mut scheduler = Scheduler::new(pool.clone()).poll_only(self.poll_only);
        if let Some(name) = self.name {
            scheduler = scheduler.name(name);
        }
        if self.once {
            return Ok(scheduler.run_once().await?);
        }
        let shutdown = Shutdown::on_signals()?;
        let Some(address) = self.listen else { return serve(scheduler, &shutdown).await };

        let listener = listen::bind(&address).await?;
        tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
        let metrics = Metrics::new(pool);
        let scheduler = metrics.observe(scheduler);
        tokio::spawn(metrics.serve(listener, shutdown.graceful.clone()));
        serve(scheduler, &shutdown).await
    }
}

pub(super) async fn serve(scheduler: Scheduler, shutdown: &Shutdown) -> anyhow::Result<()> {
    let outcome = shutdown.forced.run_until_cancelled(scheduler.run(shutdown.graceful.clone())).await;
    Ok(outcome.context("stopped by a second signal; Postgres rolls back a round that was under way")??)
}
