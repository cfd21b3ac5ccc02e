//! The arguments of a command that takes only a name.

use clap::Args;

use crate::cli::output::Output;

#[derive(Args)]
pub(in crate::cli) struct Named {
    /// Its name
    pub(super) name: String,
    #[command(flatten)]
    pub(super) output: Output,
}
