//! `slotwise watchdog`, which `slotwise worker` starts for itself.

use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use crate::worker::command::watchdog;

/// Kill the commands of the worker that started this process, once that worker is gone
#[derive(Args)]
pub(super) struct Watchdog;

impl Watchdog {
    pub(super) fn run(self) -> anyhow::Result<()> {
        // A service manager signals every process of a service, and this one has to end last.
        for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
            drop(signal(kind)?);
        }
        watchdog::guard(std::io::stdin().lock());
        Ok(())
    }
}
