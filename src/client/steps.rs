//! The view `throughput` in as few steps as a chart has bars.

use serde::Deserialize;

use super::Client;
use crate::{Result, store::client::calls};

/// What a queue did in some minutes. Waits are in seconds.
#[derive(Deserialize)]
pub(crate) struct Step {
    pub(crate) queue: String,
    /// In steps. The one that is under way has 0.
    pub(crate) age: u16,
    pub(crate) started: u64,
    pub(crate) completed: u64,
    pub(crate) failed: u64,
    pub(crate) total_wait: f64,
    pub(crate) max_wait: f64,
}

impl Client {
    /// The last `count` steps of each queue in which anything happened, in byte order of the queues.
    pub(crate) async fn steps(&self, count: u16, minutes_each: u16) -> Result<Vec<Step>> {
        self.rows(calls::steps(count.into(), minutes_each.into())).await
    }
}
