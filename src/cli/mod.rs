//! The command line: a module for each subcommand, with its arguments and a `run`.
//!
//! Results go to standard output through `writeln!(stdout(), ..)?`, since `println!` panics on a closed pipe.

// The subcommands. `administer`, `follow`, `inside` and `inspect` each have several.
mod administer;
mod bench;
mod completions;
mod dashboard;
mod demo;
mod dev;
mod doctor;
mod enqueue;
mod follow;
mod gpus;
mod inside;
mod inspect;
mod migrate;
mod provision;
mod scheduler;
mod watchdog;
mod worker;

// What they share.
mod context;
mod failure;
mod job_flags;
mod listen;
mod logging;
mod output;
mod signals;
mod text_file;
pub(crate) mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::{context::Context, logging::Logging};

const EXAMPLES: &str = "\
Examples:
  slotwise demo                                  Watch jobs being placed on a mixed fleet
  slotwise dev                                   Start a private Postgres, a scheduler and the dashboard
  slotwise migrate                               Install the schema in $DATABASE_URL
  slotwise scheduler                             Run a scheduler replica
  slotwise worker --kind resize -- ./resize.sh   Run a command for each job
  slotwise enqueue resize '{\"image\": 7}' --wait  Enqueue a job and wait for its result
  slotwise run --resource gpu=1 -- nvidia-smi    Run a command on a worker, and see its output";

/// A job scheduler that lives in Postgres
#[derive(Parser)]
#[command(name = "slotwise", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// The database, as postgres://user:password@host/database
    #[arg(long, global = true, value_name = "URL", help_heading = "Global options")]
    #[arg(env = "DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,

    #[command(flatten)]
    logging: Logging,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Dev(dev::Dev),
    Migrate(migrate::Migrate),
    Doctor(doctor::Doctor),
    Scheduler(scheduler::RunScheduler),
    Dashboard(dashboard::RunDashboard),
    Worker(Box<worker::Worker>),
    Gpus(gpus::ListGpus),
    #[command(hide = true)]
    Watchdog(watchdog::Watchdog),
    Provision(Box<provision::Provision>),
    Enqueue(Box<enqueue::Enqueue>),
    #[command(flatten)]
    Follow(follow::Follow),
    #[command(flatten)]
    Inspect(inspect::Inspect),
    #[command(flatten)]
    Administer(administer::Administer),
    #[command(flatten)]
    Inside(inside::Inside),
    Bench(bench::Bench),
    Completions(completions::Completions),
}

impl Command {
    async fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Demo(command) => command.run().await,
            Self::Dev(command) => command.run().await,
            Self::Migrate(command) => command.run(context).await,
            Self::Doctor(command) => command.run(context).await,
            Self::Scheduler(command) => command.run(context).await,
            Self::Dashboard(command) => command.run(context).await,
            Self::Worker(command) => command.run(context).await,
            Self::Gpus(command) => command.run().await,
            Self::Watchdog(_) => unreachable!("it runs before the runtime starts"),
            Self::Provision(command) => command.run(context).await,
            Self::Enqueue(command) => command.run(context).await,
            Self::Follow(command) => command.run(context).await,
            Self::Inspect(command) => command.run(context).await,
            Self::Administer(command) => command.run(context).await,
            Self::Inside(command) => command.run(),
            Self::Bench(command) => command.run(context).await,
            Self::Completions(command) => command.run(Cli::command()),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => run(cli).map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS),
        Err(error) => failure::report_usage(&error),
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    cli.logging.start(match cli.command {
        // Log lines would break up the demo's picture and the benchmark's progress bar.
        Command::Demo(_) | Command::Bench(_) => "error",
        // These print a job's own log.
        Command::Follow(_) => "warn",
        _ => "info",
    })?;
    if let Command::Watchdog(watchdog) = cli.command {
        return watchdog.run();
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(cli.command.run(&Context::new(cli.database_url)));
    // A blocked read of standard input or a slow name look-up must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    outcome
}
