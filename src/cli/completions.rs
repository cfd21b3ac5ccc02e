//! `slotwise completions`

use std::io::{Write, stdout};

use clap::{Args, Command};
use clap_complete::Shell;

const EXAMPLES: &str = "\
Examples:
  source <(slotwise completions bash)
  slotwise completions fish > ~/.config/fish/completions/slotwise.fish";

/// Print a script that completes commands and flags in your shell
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, mut command_line: Command) -> anyhow::Result<()> {
        // Buffered because `generate` panics when a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command_line, "slotwise", &mut script);
        Ok(stdout().write_all(&script)?)
    }
}
