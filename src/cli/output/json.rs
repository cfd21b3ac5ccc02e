//! Prints JSON that is harmless to a terminal.

use std::{
    fmt::Write as _,
    io::{Write, stdout},
};

use anyhow::Result;
use serde::Serialize;

use super::print;
use crate::text::controls::is_harmful;

pub(in crate::cli) fn print_json(value: &(impl Serialize + ?Sized)) -> Result<()> {
    print(&harmless_json(value)?)
}

/// Prints an array element by element. One that is not finished stays open, so that no reader takes it for whole.
#[derive(Default)]
pub(in crate::cli) struct JsonArray {
    is_open: bool,
}

impl JsonArray {
    pub(in crate::cli) fn push(&mut self, element: &impl Serialize) -> Result<()> {
        let before = if std::mem::replace(&mut self.is_open, true) { ',' } else { '[' };
        Ok(write!(stdout(), "{before}{}", harmless_json(element)?)?)
    }

    pub(in crate::cli) fn finish(self) -> Result<()> {
        print(if self.is_open { "]" } else { "[]" })
    }
}

/// JSON escapes only the ASCII control characters, and terminals obey others too.
fn harmless_json(value: &(impl Serialize + ?Sized)) -> Result<String> {
    let json = serde_json::to_string(value)?;
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if is_harmful(character) {
            write!(escaped, "\\u{:04x}", u32::from(character))?;
        } else {
            escaped.push(character);
        }
    }
    Ok(escaped)
}
