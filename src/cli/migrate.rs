//! `slotwise migrate`

use std::io::{Write, stdout};

use clap::Args;

use super::Context;

const EXAMPLES: &str = "\
Examples:
  slotwise migrate --database-url postgres://app@localhost/app
  slotwise migrate --print | psql -v ON_ERROR_STOP=1 \"$DATABASE_URL\"
  slotwise migrate --print-second-part | psql -v ON_ERROR_STOP=1 \"$DATABASE_URL\"";

/// Install the slotwise schema, or bring it up to date
///
/// Safe under live traffic, to repeat, to kill and to run from several places at once. It needs no superuser.
/// Everything works after one short transaction; a second part then builds indexes on large tables.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Migrate {
    /// Print the transaction instead of running it; needs no database
    #[arg(long)]
    print: bool,

    /// Print the second part, to run after that transaction and outside any other; needs no database
    #[arg(long, conflicts_with = "print")]
    print_second_part: bool,
}

impl Migrate {
    pub(super) async fn run(self, context: &Context) -> anyhow::Result<()> {
        if self.print {
            return Ok(stdout().write_all(crate::migration_script().as_bytes())?);
        }
        if self.print_second_part {
            return Ok(stdout().write_all(crate::migration_second_part().as_bytes())?);
        }
        crate::migrate(&context.pool().await?).await?;
        tracing::info!("the slotwise schema is up to date");
        Ok(())
    }
}
