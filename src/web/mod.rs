//! What is served over HTTP: the dashboard, and a scheduler's metrics and probes.

mod cached;
mod dashboard;
mod metrics;
mod server;

pub use self::{dashboard::Dashboard, metrics::Metrics};
