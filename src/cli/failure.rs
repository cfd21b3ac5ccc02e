//! A failure as one line on standard error, and an exit code.

use std::{
    io::{self, Write, stderr},
    process::ExitCode,
};

use clap::error::{
    ContextValue,
    ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion},
};

use super::terminal::harmless;

const USAGE_ERROR: u8 = 2;

pub(super) fn report(error: &anyhow::Error) -> ExitCode {
    // The reader has seen enough, as in `slotwise jobs | head`.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    print(&format!("{error:#}"));
    ExitCode::FAILURE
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
