//! From a URL to connections.

use std::time::Duration;

use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::{Error, Result};

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Opens a pool that also works through PgBouncer, or says at once why the database cannot be reached.
///
/// Any other [`PgPool`] serves as well. Behind PgBouncer, build it with `extra_float_digits(None)`.
pub async fn connect(url: &str) -> Result<PgPool> {
    let pool = connect_lazily(url)?;
    // The pool would retry until its time-out and then hide the cause.
    open(&pool.connect_options()).await?.close().await?;
    Ok(pool)
}

/// A pool that connects on first use, for a process that should outwait a database that is down.
pub(crate) fn connect_lazily(url: &str) -> Result<PgPool> {
    Ok(PgPoolOptions::new().acquire_timeout(CONNECT_TIMEOUT).connect_lazy_with(suited(parse(url)?)))
}

/// Never quotes the URL, which may hold a password.
fn parse(url: &str) -> Result<PgConnectOptions> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::InvalidArgument(format!("the database URL {cause}; write it as postgres://user:password@host/database"))
    };
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(refuse(&"has no postgres:// scheme"));
    }
    url.parse().map_err(|error| refuse(&format_args!("is not valid ({error})")))
}

/// The settings of `pool`, for a connection outside it.
pub(crate) fn options_of(pool: &PgPool) -> PgConnectOptions {
    suited(PgConnectOptions::clone(&pool.connect_options()))
}

fn suited(options: PgConnectOptions) -> PgConnectOptions {
    let name = options.get_application_name().unwrap_or("slotwise").to_owned();
    // PgBouncer refuses a connection that sets extra_float_digits.
    options.application_name(&name).extra_float_digits(None).disable_statement_logging()
}

pub(crate) async fn open(options: &PgConnectOptions) -> Result<PgConnection> {
    within(CONNECT_TIMEOUT, async { Ok(options.connect().await?) }).await
}

/// A time limit is the only way to notice a connection that died in silence.
pub(crate) async fn within<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(limit, call).await.unwrap_or_else(|_| Err(Error::no_answer(limit)))
}
