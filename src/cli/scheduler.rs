//! `slotwise scheduler`

use anyhow::Context as _;
use clap::Args;

use super::{Context, signals::Shutdown};
use crate::Scheduler;

const EXAMPLES: &str = "\
Examples:
  slotwise scheduler               Run until SIGTERM or Ctrl-C
  slotwise scheduler --once        Place what can be placed, then exit
  slotwise scheduler --poll-only   Run behind PgBouncer in transaction mode";

/// Run a scheduler replica, which places jobs on workers
///
/// Run two or more: any replica can do all the work. It outwaits a database that is down.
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
}

impl RunScheduler {
    pub(super) async fn run(self, context: &Context) -> anyhow::Result<()> {
        let pool = if self.once { context.pool().await? } else { context.lazy_pool()? };
        let mut scheduler = Scheduler::new(pool).poll_only(self.poll_only);
        if let Some(name) = self.name {
            scheduler = scheduler.name(name);
        }
        if self.once { Ok(scheduler.run_once().await?) } else { serve(scheduler, &Shutdown::on_signals()?).await }
    }
}

pub(super) async fn serve(scheduler: Scheduler, shutdown: &Shutdown) -> anyhow::Result<()> {
    let outcome = shutdown.forced.run_until_cancelled(scheduler.run(shutdown.graceful.clone())).await;
    Ok(outcome.context("stopped by a second signal; Postgres rolls back a round that was under way")??)
}
