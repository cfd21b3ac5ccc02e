//! What a job's command calls: `slotwise progress`, `checkpoint`, `stop-reason` and `ready`.
//! They ask its worker, not the database.

use std::{
    env,
    io::{BufRead, BufReader, Write, stdout},
    num::NonZeroU16,
    os::unix::net::UnixStream,
};

use anyhow::{Context as _, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::value::{RawValue, to_raw_value};

use super::text_file::{SizeLimit, TextFile};
use crate::worker::command::socket::protocol::{
    self, Call, MAX_REQUEST_BYTES, ProbeTarget, Readiness, Reply, Request, VARIABLE,
};

#[derive(Subcommand)]
pub(super) enum Inside {
    /// Inside a job's command: say how far it has come
    #[command(after_help = "Example:\n  slotwise progress '{\"done\": 3, \"of\": 10}'")]
    Progress(GivenValue),

    /// Inside a job's command: save a value for later attempts, or read one
    #[command(subcommand)]
    Checkpoint(Checkpoint),

    /// Inside a job's command: print why it was told to stop, or nothing if it was not
    StopReason,

    /// Inside a daemon's command: say that it is up, or have the worker find out
    #[command(after_help = "Examples:\n  slotwise ready --address :8000\n  slotwise ready --not\n  \
        slotwise ready --port 8000 --path /health && exec ./server")]
    Ready(Ready),
}

#[derive(Args)]
pub(super) struct Ready {
    /// Where others reach this copy; :PORT gets the worker's host [default: the last one given]
    #[arg(long)]
    address: Option<String>,

    /// Say that it is not up, which takes it out of `endpoints`
    #[arg(long)]
    not: bool,

    /// Return at once, and let the worker list this port for as long as it accepts connections on loopback
    #[arg(long, conflicts_with_all = ["address", "not"])]
    port: Option<NonZeroU16>,

    /// With --port: an HTTP path that must answer with a status of 200 to 299
    #[arg(long, requires = "port", conflicts_with_all = ["address", "not"])]
    path: Option<String>,
}

#[derive(Subcommand)]
#[command(
    after_help = "Examples:\n  epoch=$(slotwise checkpoint get epoch --default 0)\n  slotwise checkpoint set epoch 3"
)]
pub(super) enum Checkpoint {
    /// Print a checkpoint as JSON
    Get {
        /// The checkpoint's name
        name: String,

        /// Print this if the job has no such checkpoint, rather than fail
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        default: Option<String>,

        /// Print a string without its quotes and escapes
        #[arg(long)]
        text: bool,
    },

    /// Save a checkpoint, in place of an earlier one of that name
    Set {
        /// The checkpoint's name
        name: String,

        #[command(flatten)]
        value: GivenValue,
    },
}

#[derive(Args)]
pub(super) struct GivenValue {
    /// JSON, or - to read it from standard input
    #[arg(allow_negative_numbers = true)]
    value: String,

    /// Take the value as a string, rather than as JSON
    #[arg(long)]
    text: bool,
}

impl Inside {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let printed =
            match self {
                Self::Progress(value) => ask(Call::SetProgress, None, Some(value.json()?)).map(|_| None)?,
                Self::Checkpoint(Checkpoint::Set { name, value }) => {
                    ask(Call::SaveCheckpoint, Some(&name), Some(value.json()?)).map(|_| None)?
                }
                Self::Checkpoint(Checkpoint::Get { name, default, text }) => {
                    let saved = ask(Call::Checkpoint, Some(&name), None)?;
                    let shown = saved.map(|json| if text { unquoted(&json) } else { json.to_string() }).or(default);
                    Some(shown.with_context(|| {
                        format!("the job has no checkpoint {name:?}; --default gives a value for that")
                    })?)
                }
                Self::StopReason => ask(Call::StopReason, None, None)?.as_deref().map(unquoted),
                Self::Ready(Ready { port: Some(port), path, .. }) => {
                    ask(Call::Probe, None, Some(to_raw_value(&ProbeTarget { port, path })?))?;
                    None
                }
                Self::Ready(Ready { address, not, .. }) => {
                    ask(Call::SetReady, None, Some(to_raw_value(&Readiness { ready: !not, address })?))?;
                    None
                }
            };
        Ok(printed.map_or(Ok(()), |line| writeln!(stdout(), "{line}"))?)
    }
}

impl GivenValue {
    fn json(self) -> anyhow::Result<Box<RawValue>> {
        let Self { mut value, text } = self;
        if value == "-" {
            value = TextFile::read_stdin(SizeLimit { bytes: MAX_REQUEST_BYTES, complaint: protocol::TOO_LONG })?.text;
        }
        if text {
            return Ok(to_raw_value(&value)?);
        }
        RawValue::from_string(value).context("the value is not JSON; --text takes it as a string")
    }
}

fn unquoted(json: &RawValue) -> String {
    serde_json::from_str(json.get()).unwrap_or_else(|_| json.to_string())
}

fn ask(call: Call, name: Option<&str>, value: Option<Box<RawValue>>) -> anyhow::Result<Option<Box<RawValue>>> {
    let path = env::var_os(VARIABLE).filter(|path| !path.is_empty());
    let path = path
        .with_context(|| format!("{VARIABLE} is not set; this works only in a command that `slotwise worker` runs"))?;
    let request = protocol::line(&Request { call, name: name.map(str::to_owned), value });
    let mut line = String::new();
    let exchange = UnixStream::connect(&path).and_then(|mut worker| {
        worker.write_all(&request)?;
        BufReader::new(worker).read_line(&mut line)
    });
    // As text, since a broken pipe would pass for a reader that has seen enough.
    if let Err(error) = exchange {
        bail!("cannot reach the worker at {path:?}, so the attempt may have ended: {error}");
    }
    ensure!(line.ends_with('\n'), "the worker gave no answer, so the attempt may have ended");
    let Reply { value, error } = serde_json::from_str(&line).context("the worker's answer cannot be read")?;
    error.map_or(Ok(value), |error| bail!(error))
}
