//! Finds the jobs in a file, and the line of each. The database judges what they say.

use std::{
    fs::File,
    io::{Read, stdin},
    path::Path,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Deserializer, value::RawValue};

const MAX_BYTES: u64 = 1 << 30;

pub(super) struct JobFile {
    name: String,
    text: String,
}

impl JobFile {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let from_stdin = path == "-";
        let name = if from_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let bytes = if from_stdin { read_bounded(stdin()) } else { read_file(path) };
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self { name, text: text.into_owned() };
        match file.text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
            Some(offset) => Err(file.error_at(&file.text[offset..], "not UTF-8 text; save the file as UTF-8")),
            None => Ok(file),
        }
    }

    /// Each value of the file is a job or an array of jobs, however it is spread over lines.
    pub(super) fn jobs(&self) -> Result<Vec<&RawValue>> {
        let mut jobs = Vec::new();
        let mut values = Deserializer::from_str(&self.text).into_iter::<&RawValue>();
        loop {
            let rest = self.text[values.byte_offset()..].trim_ascii_start();
            match values.next() {
                None => return Ok(jobs),
                Some(Ok(array)) if rest.starts_with('[') => {
                    jobs.extend(serde_json::from_str::<Vec<&RawValue>>(array.get())?)
                }
                Some(Ok(job)) => jobs.push(job),
                Some(Err(error)) if rest.starts_with('[') => return Err(anyhow!("{}: not JSON: {error}", self.name)),
                // A job that is cut short is noticed only on a later line.
                Some(Err(error)) => return Err(self.error_at(rest, &format!("not JSON: {error}"))),
            }
        }
    }

    /// `part` is a slice of this file's text.
    pub(super) fn error_at(&self, part: &str, cause: &str) -> anyhow::Error {
        let before = &self.text[..part.as_ptr().addr() - self.text.as_ptr().addr()];
        anyhow!("{}, line {}: {cause}", self.name, before.matches('\n').count() + 1)
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    check_size(file.metadata()?.len())?;
    read_bounded(file)
}

fn read_bounded(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    check_size(source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "it is larger than 1 GiB; split it");
    Ok(())
}
