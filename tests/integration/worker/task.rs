//! The job of these tests.

use serde::{Deserialize, Serialize};
use slotwise::Job;

use crate::support::{KIND, Value};

/// A job of the default kind, with any payload.
#[derive(Serialize, Deserialize)]
pub struct Task(pub Value);

impl Job for Task {
    const KIND: &str = KIND;
}
