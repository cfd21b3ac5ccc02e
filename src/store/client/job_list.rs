//! The argument of `enqueue_many`, written job by job.

use serde::Serialize;
use sqlx::{
    Encode, Postgres, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgTypeInfo},
};

use crate::{
    Error, Result,
    job::{MAX_JSONB_BYTES, MAX_LIST_JOBS},
};

const JSONB_VERSION: u8 = 1;

/// Holds only the JSON text, so that a large list costs no more memory than it takes to send.
#[derive(Default)]
pub(crate) struct JobList {
    elements: Vec<u8>,
    count: usize,
}

impl JobList {
    pub(crate) fn push(&mut self, job: &(impl Serialize + ?Sized)) -> Result<()> {
        self.count += 1;
        if self.count > MAX_LIST_JOBS {
            return Err(Error::LimitExceeded(format!("a list may have at most {MAX_LIST_JOBS} jobs; split it")));
        }
        if !self.elements.is_empty() {
            self.elements.push(b',');
        }
        serde_json::to_writer(&mut self.elements, job).map_err(|error| Error::InvalidArgument(error.to_string()))?;
        if self.elements.len() >= MAX_JSONB_BYTES {
            return Err(too_large());
        }
        Ok(())
    }
}

/// A list of many small values takes more room as jsonb than as text, so Postgres may be the one to meet the limit.
pub(crate) fn name_limit(error: Error) -> Error {
    match error {
        Error::LimitExceeded(message) if message.starts_with("total size of jsonb") => too_large(),
        error => error,
    }
}

fn too_large() -> Error {
    Error::LimitExceeded("a list of jobs may take at most 256 MiB; split it".to_owned())
}

impl Type<Postgres> for JobList {
    fn type_info() -> PgTypeInfo {
        <serde_json::Value as Type<Postgres>>::type_info()
    }
}

impl Encode<'_, Postgres> for JobList {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        buffer.extend_from_slice(&[JSONB_VERSION, b'[']);
        buffer.extend_from_slice(&self.elements);
        buffer.push(b']');
        Ok(IsNull::No)
    }

    fn size_hint(&self) -> usize {
        self.elements.len() + 3
    }
}
