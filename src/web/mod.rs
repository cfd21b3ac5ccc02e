//! What is served over HTTP: the dashboard, and a scheduler's metrics and probes.

mod cached;
mod dashboard;
mod metrics;

use axum::Router;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::{dashboard::Dashboard, metrics::Metrics};
use crate::{Error, Result};

async fn serve(router: Router, listener: TcpListener, shutdown: CancellationToken) -> Result<()> {
    axum::serve(listener, router).with_graceful_shutdown(shutdown.cancelled_owned()).await.map_err(Error::System)
}
