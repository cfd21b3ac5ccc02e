//! Prints CSV in which a spreadsheet takes text for text.

use std::io::{self, stdout};

use anyhow::Result;
use csv::{ErrorKind, QuoteStyle, WriterBuilder};

use crate::text::controls::harmless;

/// The only words in a number, a date or a time, besides months.
const WORDS_OF_VALUES: [&str; 5] = ["e", "t", "z", "am", "pm"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub(in crate::cli) enum Cell<'t> {
    Text(&'t str),
    Number(f64),
}

pub(in crate::cli) fn print_csv<'t>(
    headings: impl IntoIterator<Item = &'t str>,
    rows: impl IntoIterator<Item = Vec<Cell<'t>>>,
) -> Result<()> {
    // Quotes keep a name whole where the separator is taken to be a semicolon.
    let mut csv = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(stdout().lock());
    for row in [headings.into_iter().map(Cell::Text).collect()].into_iter().chain(rows) {
        let fields = row.into_iter().map(|cell| match cell {
            Cell::Text(text) => kept_as_text(text),
            Cell::Number(number) => number.to_string(),
        });
        // A reader that has left is known by the error of the write.
        csv.write_record(fields).map_err(|error| match error.kind() {
            ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
            _ => io::Error::other(error),
        })?;
    }
    Ok(csv.flush()?)
}

/// Puts an apostrophe before what a spreadsheet would run or convert, and before one that is there already.
fn kept_as_text(text: &str) -> String {
    let is_marked = text.trim_start().starts_with(['=', '+', '-', '@', '\'', '#']) || looks_like_a_value(text);
    format!("{}{}", if is_marked { "'" } else { "" }, harmless(text))
}

fn looks_like_a_value(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    let is_month = |word: &str| word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word));
    let mut words = text.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty());
    matches!(text.as_str(), "true" | "false")
        || text.contains(char::is_numeric) && words.all(|word| WORDS_OF_VALUES.contains(&word) || is_month(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_spreadsheet_would_change_is_marked() {
        for name in
            ["=1+1", " =A1", "+x", "-x", "@sum(a)", "'a", "#N/A", "007", "1e3", "50%", "2030-01-31", "SEPT2", "True"]
        {
            assert_eq!(kept_as_text(name), format!("'{name}"));
        }
        for name in ["", "vision", "team-2", "may", "4f9c-11", "a=b", "équipe 1"] {
            assert_eq!(kept_as_text(name), name);
        }
    }
}
