//! A failure as one line on standard error, and an exit code.

use std::{
    fmt::Display,
    io::{self, Write, stderr},
    process::ExitCode,
};

use clap::error::{
    ContextValue,
    ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion},
};

use crate::text::controls::harmless;

const USAGE_ERROR: u8 = 2;
/// As timeout(1) exits.
pub(super) const TIMED_OUT: u8 = 124;
/// As a shell reports Ctrl-C.
pub(super) const INTERRUPTED: u8 = 130;

/// A failure with an exit code of its own.
#[derive(Debug, thiserror::Error)]
#[error("exit status {code}")]
pub(super) struct Exit {
    code: u8,
    message: Option<String>,
}

impl Exit {
    pub(super) fn silently(code: u8) -> anyhow::Error {
        Self { code, message: None }.into()
    }

    pub(super) fn saying(code: u8, message: impl Display) -> anyhow::Error {
        Self { code, message: Some(format!("{message:#}")) }.into()
    }

    /// Gives `error` this code, unless it has one.
    pub(super) fn by_default(code: u8, error: anyhow::Error) -> anyhow::Error {
        if error.is::<Self>() { error } else { Self::saying(code, error) }
    }
}

pub(super) fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(Exit { code, message }) = error.downcast_ref() {
        message.as_deref().into_iter().for_each(print);
        return ExitCode::from(*code);
    }
    if is_broken_pipe(error) {
        return ExitCode::SUCCESS;
    }
    print(&format!("{error:#}"));
    ExitCode::FAILURE
}

/// The reader has seen enough, as in `slotwise jobs | head`.
pub(super) fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub(super) fn report_usage(error: &clap::Error) -> ExitCode {
    if matches!(error.kind(), DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand) {
        error.exit();
    }
    let rendered = error.context().fold(error.to_string(), |text, (_, quoted)| without_password(text, quoted));
    let cause_and_tips: Vec<String> = rendered
        .trim_start_matches("error: ")
        .split("\n\n")
        .take_while(|paragraph| !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more information"))
        .map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    print(&format!("{}; see --help", cause_and_tips.join("; ")));
    ExitCode::from(USAGE_ERROR)
}

/// clap quotes a misplaced argument, which may be the database URL.
fn without_password(text: String, quoted: &ContextValue) -> String {
    let is_url =
        |argument: &str| ["postgres://", "postgresql://", "password="].iter().any(|sign| argument.contains(sign));
    match quoted {
        ContextValue::String(argument) if is_url(argument) => text.replace(argument, "<database URL>"),
        _ => text,
    }
}

fn print(message: &str) {
    // With standard error closed, the exit code is all that can be said.
    let _ = writeln!(stderr(), "error: {}", harmless(message));
}
