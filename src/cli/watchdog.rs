//! `slotwise watchdog`, which `slotwise worker` starts for itself.

use anyhow::Context as _;
use clap::Args;

use crate::worker::command::watchdog;

/// Run commands for the worker that started this process, and kill them once that worker is gone
#[derive(Args)]
pub(super) struct Watchdog;

impl Watchdog {
    /// Called outside any runtime: there is a watchdog for each running command, and each has only one thread.
    pub(super) fn run(self) -> anyhow::Result<()> {
        watchdog::guard().context("the watchdog, which only `slotwise worker` starts, cannot run")
    }
}
