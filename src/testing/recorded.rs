//! What a test learns of an attempt that it has run.

use std::{collections::BTreeMap, time::Duration};

use serde_json::Value;

use crate::{
    store::worker::reports::ReportKind,
    worker::{attempts::outcome, context::Stored},
};

/// How an attempt ended, and what it left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recorded {
    /// What a worker would report.
    pub outcome: Outcome,
    /// All that it [logged](crate::Context::log). No `log_limit` applies.
    pub log: String,
    /// The last [progress](crate::Context::set_progress) that it set.
    pub progress: Option<Value>,
    /// The job's checkpoints, with those that the attempt began with.
    pub checkpoints: BTreeMap<String, Value>,
    /// Whether it last said that it is [ready](crate::Context::set_ready), if it said either.
    pub ready: Option<bool>,
    /// The last address that it gave there, as it gave it.
    pub address: Option<String>,
}

/// What a worker would report for a handler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It returned this result.
    Completed(Value),
    /// It returned this error or panicked, and the job is retried if it has attempts left.
    Failed(String),
    /// It [gave up](crate::Context::give_up) with this error, or its result cannot be stored.
    GaveUp(String),
    /// It [snoozed](crate::Context::snooze) for this long.
    Snoozed(Duration),
    /// It signalled [backpressure](crate::Context::backpressure).
    Backpressure,
}

impl Recorded {
    pub(super) fn of(outcome: outcome::Outcome, Stored { log, progress, checkpoints, readiness }: Stored) -> Self {
        let checkpoints =
            checkpoints.into_iter().map(|(name, text)| (name, json_value("a checkpoint", &text))).collect();
        let progress = progress.map(|text| json_value("the progress", &text));
        let (ready, address) = readiness.map(|said| (Some(said.ready), said.address)).unwrap_or_default();
        Self { outcome: Outcome::of(outcome), log, progress, checkpoints, ready, address }
    }
}

impl Outcome {
    fn of(outcome::Outcome { kind, text, .. }: outcome::Outcome) -> Self {
        match kind {
            ReportKind::Complete => Outcome::Completed(json_value("the result", text.as_deref().unwrap_or("null"))),
            ReportKind::Fail { retry: true } => Outcome::Failed(text.unwrap_or_default()),
            ReportKind::Fail { retry: false } => Outcome::GaveUp(text.unwrap_or_default()),
            ReportKind::Release { backpressure: true, .. } => Outcome::Backpressure,
            ReportKind::Release { delay, .. } => Outcome::Snoozed(delay),
        }
    }
}

fn json_value(what: &str, text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{what} cannot be read as a JSON value: {error}"))
}
