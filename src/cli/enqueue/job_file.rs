//! Finds the jobs in a file. The database judges what they say.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::{Deserializer, value::RawValue};

use crate::{
    cli::text_file::{SizeLimit, TextFile},
    text::shortened,
};

const LIMIT: SizeLimit = SizeLimit { bytes: 1 << 30, complaint: "it is larger than 1 GiB; split it" };

pub(super) fn read(path: &Path) -> Result<TextFile> {
    if path == "-" { TextFile::read_stdin(LIMIT) } else { TextFile::read(path.display().to_string(), path, LIMIT) }
}

/// Each value of the file is a job or an array of jobs, however it is spread over lines.
pub(super) fn jobs_in(file: &TextFile) -> Result<Vec<&RawValue>> {
    let mut jobs = Vec::new();
    let mut values = Deserializer::from_str(&file.text).into_iter::<&RawValue>();
    loop {
        let rest = file.text[values.byte_offset()..].trim_ascii_start();
        match values.next() {
            None => return Ok(jobs),
            Some(Ok(array)) if rest.starts_with('[') => {
                jobs.extend(serde_json::from_str::<Vec<&RawValue>>(array.get())?)
            }
            Some(Ok(job)) => jobs.push(job),
            Some(Err(error)) if rest.starts_with('[') => {
                return Err(anyhow!("{}: {}", file.name, not_json(file, &error)));
            }
            // A job that is cut short is noticed only on a later line.
            Some(Err(error)) => return Err(file.error_at(rest, &not_json(file, &error))),
        }
    }
}

/// Shows the place, since "expected value" alone does not tell a NaN from a comment or a CSV file.
fn not_json(file: &TextFile, error: &serde_json::Error) -> String {
    let line = file.text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let place = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
    format!("not JSON: {error}, at {:?}; write JSON Lines or a JSON array", shortened(place, 30))
}
