//! The commands that stay with a job: `run`, `logs` and `wait`.

mod delays;
mod logs;
mod members;
mod printer;
mod run;
mod sequences;
mod wait;

use anyhow::Result;
use clap::Subcommand;

pub(super) use self::delays::explain_delays;
use super::Context;

#[derive(Subcommand)]
pub(super) enum Follow {
    Run(Box<run::Run>),
    Logs(logs::Logs),
    Wait(wait::Wait),
}

impl Follow {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Run(command) => command.run(context).await,
            Self::Logs(command) => command.run(context).await,
            Self::Wait(command) => command.run(context).await,
        }
    }
}
