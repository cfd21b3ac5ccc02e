//! The limits and times by which a fleet is kept.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) struct Policy {
    pub min_workers: u32,
    pub max_workers: u32,
    pub idle_after: Duration,
    pub start_timeout: Duration,
    pub stop_timeout: Duration,
    pub poll_interval: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            min_workers: 0,
            max_workers: 1,
            idle_after: Duration::from_secs(60),
            start_timeout: Duration::from_secs(300),
            stop_timeout: Duration::from_secs(30),
            poll_interval: Duration::from_millis(500),
        }
    }
}
