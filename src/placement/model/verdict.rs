//! Why a class waits.

use serde::Serialize;
use serde_json::Value;

/// The first reason that keeps a class from being placed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub reason: Reason,
    /// A sentence with the failing term, or with what is lacking.
    pub detail: String,
    /// An object of what is lacking, in whole units. It is empty where no amount would help.
    pub shortfall: Value,
}

/// The reasons, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Paused,
    NoWorker,
    Labels,
    TooLarge,
    ConcurrencyLimit,
    RateLimit,
    Sticky,
    Reserved,
    Busy,
}
