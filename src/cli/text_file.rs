//! Reads what users have written, however their editor saved it, and no further than a limit.

use std::{
    borrow::Cow,
    fs::File,
    io::{Read, stdin},
    path::Path,
};

use anyhow::{Context as _, Result, anyhow, ensure};

#[derive(Clone, Copy)]
pub(super) struct SizeLimit {
    pub bytes: usize,
    pub complaint: &'static str,
}

/// For a file of settings. One that is larger is the wrong file.
pub(super) const SMALL: SizeLimit = SizeLimit { bytes: 1 << 20, complaint: "it is larger than 1 MiB" };

pub(super) struct TextFile {
    /// As messages call it.
    pub name: String,
    pub text: String,
}

impl TextFile {
    pub(super) fn read(name: String, path: &Path, limit: SizeLimit) -> Result<Self> {
        let read = || {
            let file = File::open(path)?;
            ensure!(file.metadata()?.len() <= limit.bytes as u64, limit.complaint);
            read_within(file, limit)
        };
        Self::decode(name, read())
    }

    pub(super) fn read_stdin(limit: SizeLimit) -> Result<Self> {
        Self::decode("standard input".to_owned(), read_within(stdin(), limit))
    }

    /// `part` is a slice of this file's text.
    pub(super) fn error_at(&self, part: &str, cause: &str) -> anyhow::Error {
        let before = &self.text[..part.as_ptr().addr() - self.text.as_ptr().addr()];
        anyhow!("{}, line {}: {cause}", self.name, before.matches('\n').count() + 1)
    }

    fn decode(name: String, bytes: Result<Vec<u8>>) -> Result<Self> {
        let mut bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = match text {
            Cow::Owned(text) => text,
            // A copy would double the memory that a large file takes.
            Cow::Borrowed(text) => {
                let byte_order_mark = bytes.len() - text.len();
                bytes.drain(..byte_order_mark);
                String::from_utf8(bytes)?
            }
        };
        let file = Self { name, text };
        match is_malformed.then(|| file.text.find(char::REPLACEMENT_CHARACTER)).flatten() {
            Some(offset) => Err(file.error_at(&file.text[offset..], "not UTF-8 text; save it as UTF-8")),
            None => Ok(file),
        }
    }
}

/// Makes room itself, since `read_to_end` alone would ask for twice the limit.
fn read_within(mut source: impl Read, limit: SizeLimit) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let room = bytes.len().max(64 << 10).min(limit.bytes + 1 - bytes.len());
        ensure!(bytes.try_reserve_exact(room).is_ok(), "it does not fit in memory");
        let count = source.by_ref().take(room as u64).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= limit.bytes, limit.complaint);
        if count < room {
            return Ok(bytes);
        }
    }
}
