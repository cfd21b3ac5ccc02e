//! Writes results for people or, with `--json`, for programs.

mod csv;
mod json;
mod table;

use std::{
    fmt::Display,
    io::{Write, stderr, stdout},
};

use anyhow::Result;
use clap::Args;
use serde::Serialize;

pub(super) use self::{
    csv::{Cell, print_csv},
    json::{JsonArray, print_json},
    table::{Column, Tabular, fields, table},
};
use crate::text::controls::harmless;

#[derive(Args, Clone, Copy)]
pub(super) struct Output {
    /// Print JSON, for programs
    #[arg(long, display_order = 900)]
    pub(super) json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else what `for_people` makes of it, which must be harmless already.
    pub(super) fn show<T: Serialize + ?Sized>(self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json { print_json(value) } else { print(&for_people(value)) }
    }

    pub(super) fn list<T: Tabular + Serialize>(self, rows: &[T]) -> Result<()> {
        if rows.is_empty() && !self.json {
            note(T::NONE);
            return Ok(());
        }
        self.show(rows, table)
    }

    /// Confirms a change.
    pub(super) fn done(self, value: serde_json::Value, sentence: impl Display) -> Result<()> {
        self.show(&value, |_| harmless(&sentence.to_string()))
    }
}

fn print(text: &str) -> Result<()> {
    Ok(writeln!(stdout(), "{text}")?)
}

/// A remark for the person at the terminal, kept out of the results.
pub(super) fn note(remark: &str) {
    // It is not worth failing for.
    let _ = writeln!(stderr(), "{}", harmless(remark));
}
