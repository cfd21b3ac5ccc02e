//! `slotwise migrate`

use std::io::{Write, stdout};

use clap::Args;

use super::Context;

const EXAMPLES: &str = "\
Examples:
  slotwise migrate --database-url postgres://app@localhost/app
  slotwise migrate --print | psql -v ON_ERROR_STOP=1 \"$DATABASE_URL\"";

/// Install the slotwise schema, or bring it up to date
///
/// Safe to repeat and to run from several places at once. It needs no superuser.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Migrate {
    /// Print the SQL instead of running it; needs no database
    #[arg(long)]
    print: bool,
}

impl Migrate {
    pub(super) async fn run(self, context: &Context) -> anyhow::Result<()> {
        if self.print {
            return Ok(stdout().write_all(crate::migration_script().as_bytes())?);
        }
        crate::migrate(&context.pool().await?).await?;
        tracing::info!("the slotwise schema is up to date");
        Ok(())
    }
}
