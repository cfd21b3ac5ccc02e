//! The rows of the TypeScript package.

use anyhow::Result;
use slotwise::LocalPostgres;
use tokio::process::Command;

use super::{
    Sdks,
    entrant::{Entrant, print_rates},
    memory,
};
use crate::contender::{Contender, SLOTWISE, node};

/// With its scheduler, it has as many processes as the peer.
const WORKER: Entrant = Entrant { name: "TypeScript", contender: SLOTWISE, workers: &|url| vec![worker(url)] };

const PEER: Entrant = Entrant {
    name: "graphile-worker on 2 processes",
    contender: Contender::GraphileNode,
    workers: &|url| vec![node("bulk", url), node("bulk", url)],
};

impl Sdks {
    pub async fn print_typescript(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        print_rates(postgres, self.sdk_jobs, turns, &[WORKER], PEER).await
    }

    pub async fn print_typescript_memory(&self, postgres: &LocalPostgres) -> Result<()> {
        memory::print(postgres, self.memory_jobs, WORKER).await
    }
}

/// The Makefile builds the package.
fn worker(url: &str) -> Command {
    let mut command = Command::new("node");
    command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/node/slotwise-worker.js"), url]);
    command
}
