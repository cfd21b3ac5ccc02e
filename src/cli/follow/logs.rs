//! `slotwise logs`

use anyhow::Result;
use clap::{Args, value_parser};
use futures_util::{StreamExt, TryStreamExt};

use super::{explain_delays, printer::LogPrinter};
use crate::{
    JobId, LogFilter,
    cli::{
        Context,
        failure::{Exit, INTERRUPTED},
        output::print_json,
        signals::Shutdown,
        values::given,
    },
};

const EXAMPLES: &str = "\
Examples:
  slotwise logs -f 42
  slotwise logs 42 --attempt 2 --member 0 | grep loss";

/// Print a job's log
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Logs {
    /// The job
    id: JobId,
    /// Go on printing until the job has ended
    #[arg(long, short)]
    follow: bool,
    /// Only this attempt, from 1
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    attempt: Option<u32>,
    /// Only this member of a gang, from 0, without its number before each line
    #[arg(long, value_name = "N")]
    member: Option<u32>,
    /// Print each chunk as a line of JSON, with its attempt, member and time
    #[arg(long)]
    json: bool,
}

impl Logs {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let client = context.client().await?;
        let mut filter = LogFilter::all();
        given!(filter, self: attempt, member);
        let mut log = if self.follow {
            client.follow_logs(self.id, filter).boxed()
        } else {
            client.stored_logs(self.id, filter).boxed()
        };
        if self.json {
            while let Some(chunk) = log.try_next().await? {
                print_json(&chunk)?;
            }
            return Ok(());
        }

        // The printer has a style to undo.
        let shutdown = Shutdown::on_signals()?;
        tokio::select! {
            printed = LogPrinter::new(self.member.is_none()).print(log) => printed,
            never = explain_delays(&client, self.id), if self.follow => match never {},
            () = shutdown.graceful.cancelled() => Err(Exit::silently(INTERRUPTED)),
        }
    }
}
