//! Logs, on standard error.

use std::io::{IsTerminal, stderr};

use anyhow::anyhow;
use clap::{Args, ValueEnum};
use tracing_subscriber::EnvFilter;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Logging {
    /// How to write logs
    #[arg(long, global = true, value_name = "FORMAT", env = "SLOTWISE_LOG_FORMAT", default_value = "text")]
    log_format: Format,

    /// The least severe level to log [default: the filter in RUST_LOG, else info]
    #[arg(long, global = true, value_name = "LEVEL", value_parser = ["off", "error", "warn", "info", "debug", "trace"])]
    log_level: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub(super) fn start(&self, default_level: &str) -> anyhow::Result<()> {
        // By default a log line that cannot be written is reported with `eprintln!`, which panics.
        let logger = tracing_subscriber::fmt().with_writer(stderr).log_internal_errors(false);
        let logger = logger.with_env_filter(self.filter(default_level)?);
        match self.log_format {
            Format::Text => logger.with_target(false).with_ansi(wants_colour()).init(),
            Format::Json => logger.json().flatten_event(true).init(),
        }
        Ok(())
    }

    /// Only RUST_LOG lets other crates log, since sqlx would quote statements. Postgres's warnings do pass.
    fn filter(&self, default_level: &str) -> anyhow::Result<EnvFilter> {
        let own = |level: &str| match level {
            "off" | "error" => format!("slotwise={level}"),
            _ => format!("slotwise={level},sqlx::postgres::notice=warn"),
        };
        let directives = match (&self.log_level, std::env::var("RUST_LOG")) {
            (Some(level), _) => own(level),
            (None, Ok(directives)) if !directives.is_empty() => directives,
            _ => own(default_level),
        };
        EnvFilter::try_new(directives)
            .map_err(|error| anyhow!("RUST_LOG is not valid ({error}); write it like slotwise=debug"))
    }
}

fn wants_colour() -> bool {
    stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
