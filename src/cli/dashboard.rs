//! `slotwise dashboard`

use std::{env, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use sqlx::PgPool;
use tokio::net::{TcpListener, lookup_host};

use super::{
    Context,
    listen::bind,
    signals::Shutdown,
    text_file::{SMALL, TextFile},
};
use crate::{
    Dashboard,
    store::{link::Link, migrate::check_schema, statement::Statements},
};

const DEFAULT_ADDRESS: &str = "127.0.0.1:7568";
const PASSWORD_VARIABLE: &str = "SLOTWISE_DASHBOARD_PASSWORD";

const EXAMPLES: &str = "\
Examples:
  slotwise dashboard
  slotwise dashboard --allow-actions
  slotwise dashboard --allow-actions --listen 0.0.0.0:7568 --password-file /run/secrets/dashboard";

/// Serve a dashboard of jobs, workers and queues
///
/// It is read-only without --allow-actions, and then needs only viewer access. It outwaits a database that is down.
/// Without a password, whoever can reach it sees every payload.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct RunDashboard {
    /// The host:port to listen at
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,

    /// Add buttons that cancel, retry, update, pause, resume, drain and evict. They need operator access and, beyond
    /// loopback, a password or --behind-proxy
    #[arg(long)]
    allow_actions: bool,

    #[command(flatten)]
    protection: Protection,
}

/// No flag takes the password itself, since every user of a machine can read command lines.
#[derive(Args)]
pub(super) struct Protection {
    /// Ask visitors for the password in this file. SLOTWISE_DASHBOARD_PASSWORD can hold it instead
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,

    /// Only a proxy that checks who is asking can reach the dashboard, and browsers know it as this address
    #[arg(long, value_name = "URL")]
    behind_proxy: Option<String>,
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
        self.protection.start(pool, Some(&self.listen), self.allow_actions, &shutdown).await?;
        shutdown.graceful.cancelled().await;
        Ok(())
    }
}

impl Protection {
    /// Says where the dashboard is, and serves it in the background. Without an address, it is on loopback.
    pub(super) async fn start(
        self,
        pool: PgPool,
        address: Option<&str>,
        allow_actions: bool,
        shutdown: &Shutdown,
    ) -> Result<()> {
        let password = self.password()?;
        let is_open = password.is_none() && self.behind_proxy.is_none();
        let mut dashboard = Dashboard::new(pool).allow_actions(allow_actions);
        dashboard = password.into_iter().fold(dashboard, Dashboard::password);
        dashboard = self.behind_proxy.into_iter().fold(dashboard, Dashboard::behind_proxy);

        // `bind` reports an address that cannot be resolved.
        for resolved in lookup_host(address.unwrap_or(DEFAULT_ADDRESS)).await.into_iter().flatten() {
            dashboard.check_for(resolved.ip())?;
        }
        let listener = match address {
            Some(address) => bind(address).await?,
            None => bind_on_loopback().await?,
        };
        let address = listener.local_addr()?;
        tracing::info!("the dashboard is at http://{address}");
        if is_open && !address.ip().to_canonical().is_loopback() {
            tracing::warn!("the dashboard has no password, so whoever can reach that address sees every payload");
        }
        tokio::spawn(dashboard.serve(listener, shutdown.graceful.clone()));
        Ok(())
    }

    fn password(&self) -> Result<Option<String>> {
        let Some(file) = &self.password_file else {
            let not_text = |_| anyhow::anyhow!("{PASSWORD_VARIABLE} is not UTF-8");
            return env::var_os(PASSWORD_VARIABLE).map(|password| password.into_string().map_err(not_text)).transpose();
        };
        let TextFile { name, text } = TextFile::read(format!("the password file {file:?}"), file, SMALL)?;
        // Also of spaces: cmd.exe's echo adds one, which nobody would know to type.
        let password = text.trim();
        ensure!(!password.contains(char::is_control), "{name} must hold only the password, on one line and as UTF-8");
        Ok(Some(password.to_owned()))
    }
}

/// Any free port will do when the usual one is taken.
async fn bind_on_loopback() -> Result<TcpListener> {
    match bind(DEFAULT_ADDRESS).await {
        Err(_) => bind("127.0.0.1:0").await,
        listener => listener,
    }
}
