//! What stands in for the spans without the feature `opentelemetry`, and compiles to nothing.

use crate::{job::Arguments, store::worker::assignments::Assignment};

pub(crate) struct EnqueueSpan;

impl EnqueueSpan {
    pub(crate) fn start() -> Self {
        Self
    }

    pub(crate) fn add(&mut self, job: Arguments) -> Arguments {
        job
    }

    pub(crate) fn around<F>(self, storing: F) -> F {
        storing
    }
}

pub(crate) fn in_attempt_span<F>(_: &Assignment, attempt: F) -> F {
    attempt
}
