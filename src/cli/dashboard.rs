//! `slotwise dashboard`

use anyhow::Result;
use clap::Args;
use sqlx::PgPool;
use tokio::net::TcpListener;

use super::{Context, listen::bind, signals::Shutdown};
use crate::{
    Dashboard,
    store::{link::Link, migrate::check_schema, statement::Statements},
};

const DEFAULT_ADDRESS: &str = "127.0.0.1:7568";

const EXAMPLES: &str = "\
Examples:
  slotwise dashboard
  slotwise dashboard --listen 0.0.0.0:7568   For other machines too, behind a proxy with a login";

/// Serve a read-only dashboard of workers, queues and jobs
///
/// It needs only viewer access, and outwaits a database that is down. It has no login: whoever can reach it sees every
/// payload.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct RunDashboard {
    /// The host:port to listen at
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
}

impl RunDashboard {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let pool = context.lazy_pool().await?;
        // A wrong password or a missing schema will not mend itself.
        match check_schema(&mut Link::new(&pool, Statements::PoolerSafe)).await {
            Err(error) if error.is_transient() => tracing::warn!(%error, "the dashboard will keep trying"),
            checked => checked?,
        }
        let shutdown = Shutdown::on_signals()?;
        start(pool, bind(&self.listen).await?, &shutdown)?;
        shutdown.graceful.cancelled().await;
        Ok(())
    }
}

/// Any free port will do when the usual one is taken.
pub(super) async fn bind_on_loopback() -> Result<TcpListener> {
    match bind(DEFAULT_ADDRESS).await {
        Err(_) => bind("127.0.0.1:0").await,
        listener => listener,
    }
}

/// Says where the dashboard is, and serves it in the background.
pub(super) fn start(pool: PgPool, listener: TcpListener, shutdown: &Shutdown) -> Result<()> {
    let address = listener.local_addr()?;
    tracing::info!("the dashboard is at http://{address}");
    if !address.ip().to_canonical().is_loopback() {
        tracing::warn!("the dashboard has no login, so whoever can reach that address sees every payload");
    }
    tokio::spawn(Dashboard::new(pool).serve(listener, shutdown.graceful.clone()));
    Ok(())
}
