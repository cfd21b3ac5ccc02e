//! From a URL to connections.
//!
//! sqlx connects by itself where it does just what libpq would. Anything else, such as several hosts or a certificate
//! to verify, goes through the [`relay`].

mod relay;
#[cfg(feature = "cli")]
pub(crate) mod route;
mod settings;

use std::{collections::HashSet, io::ErrorKind, net::Ipv4Addr, time::Duration};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions, PgSslMode},
};
use tokio::time::timeout;

use self::{
    relay::Relay,
    settings::{DEFAULT_CONNECT_TIMEOUT, Host, Settings, SslMode},
};
use crate::{Error, Result};

/// Opens a pool that also works through PgBouncer, or says at once why the database cannot be reached.
///
/// `url` is a URL or a `key=value` string, and means what it means to psql: several hosts, every `sslmode`, the `PG*`
/// variables, and the password and service files. For what sqlx cannot do by itself, the pool's connections pass
/// through a thread of this process. Its `connect_options` then lead to that thread, and work while the pool exists.
///
/// Any other [`PgPool`] serves as well. Behind PgBouncer, build it with `extra_float_digits(None)`.
///
/// # Errors
///
/// [`Error::InvalidArgument`] if `url` is malformed, or asks for protection that slotwise cannot give.
pub async fn connect(url: &str) -> Result<PgPool> {
    let settings = Settings::read(url)?;
    let addresses = count_addresses(&settings).await;
    // A pool would retry until its time-out and then hide the cause, so the first connection is made outside it.
    if let Some(pool) = direct_pool(&settings, addresses)? {
        match within(settings.connect_timeout, try_once(&pool)).await {
            Err(error) if relay_may_succeed(&error) => {}
            outcome => return outcome.map(|()| pool),
        }
    }
    let pool = relayed_pool(settings, addresses)?;
    try_once(&pool).await?;
    Ok(pool)
}

/// A pool for a process that should outwait a database that is down.
#[cfg(feature = "cli")]
pub(crate) async fn connect_lazily(url: &str) -> Result<PgPool> {
    let settings = Settings::read(url)?;
    let addresses = count_addresses(&settings).await;
    match direct_pool(&settings, addresses)? {
        // Only a login shows that sqlx takes the server's certificate and the password.
        Some(pool) if within(Duration::from_secs(2), try_once(&pool)).await.is_ok() => Ok(pool),
        _ => relayed_pool(settings, addresses),
    }
}

/// How many addresses a connection may have to wait for. Those of `localhost` are one machine, and count as one.
async fn count_addresses(settings: &Settings) -> usize {
    let limit = settings.connect_timeout.min(DEFAULT_CONNECT_TIMEOUT);
    let mut count = 0;
    for host in &settings.hosts {
        let found = if host.name == "localhost" { None } else { timeout(limit, relay::addresses(host)).await.ok() };
        count += HashSet::<_>::from_iter(found.and_then(Result::ok).unwrap_or_default()).len().max(1);
    }
    count
}

async fn try_once(pool: &PgPool) -> Result<()> {
    Ok(pool.connect_options().connect().await?.close().await?)
}

/// sqlx refuses some certificates and passwords that libpq takes, and never tries again without TLS.
fn relay_may_succeed(error: &Error) -> bool {
    match error {
        Error::Unreachable(sqlx::Error::Io(cause)) => cause.kind() == ErrorKind::InvalidData,
        Error::Unreachable(sqlx::Error::Tls(_)) | Error::Database(sqlx::Error::Configuration(_)) => true,
        _ => error.sqlstate().is_some_and(|code| code == relay::NOT_ADMITTED),
    }
}

fn direct_pool(settings: &Settings, addresses: usize) -> Result<Option<PgPool>> {
    // sqlx would wait for a silent address until the time for all of them is up.
    if addresses > 1 {
        return Ok(None);
    }
    let Some(host @ Host { name, port, .. }) = settings.host_for_sqlx() else { return Ok(None) };
    let ssl_mode = match settings.tls.mode {
        SslMode::Prefer if !host.is_socket() => PgSslMode::Prefer,
        SslMode::Require if !host.is_socket() => PgSslMode::Require,
        _ => PgSslMode::Disable,
    };
    let password = settings.password.as_deref().unwrap_or_default();
    let options = session_options(settings)?.host(name).port(*port).password(password).ssl_mode(ssl_mode);
    Ok(Some(pool_options(settings.connect_timeout).connect_lazy_with(options)))
}

fn relayed_pool(settings: Settings, addresses: usize) -> Result<PgPool> {
    let options = session_options(&settings)?;
    // The margin lets the relay give the cause.
    let pool = pool_options(settings.time_for(addresses) + Duration::from_millis(500));
    let relay = Relay::start(settings).map_err(Error::System)?;
    let options = options.host("localhost").hostaddr(Ipv4Addr::LOCALHOST).port(relay.port).password(&relay.password);
    let pool = pool.after_connect(move |_, _| {
        let _lives_as_long_as_the_pool = &relay;
        Box::pin(async { Ok(()) })
    });
    Ok(pool.connect_lazy_with(options.ssl_mode(PgSslMode::Disable)))
}

fn pool_options(time_to_connect: Duration) -> PgPoolOptions {
    PgPoolOptions::new().acquire_timeout(time_to_connect.max(DEFAULT_CONNECT_TIMEOUT))
}

/// What the server is told as a session starts.
fn session_options(settings: &Settings) -> Result<PgConnectOptions> {
    // sqlx takes `options` as they are only from a URL. Without a password there it would read the password file.
    let query = settings.options.iter().map(|text| format!("?options={}", utf8_percent_encode(text, NON_ALPHANUMERIC)));
    let options: PgConnectOptions = format!("postgres://user:none@localhost{}", String::from_iter(query)).parse()?;
    let options = options.username(&settings.user).database(&settings.database);
    Ok(suited(
        options.application_name(&settings.application_name).statement_cache_capacity(settings.cached_statements),
    ))
}

/// The settings of `pool`, for a connection outside it.
pub(crate) fn options_of(pool: &PgPool) -> PgConnectOptions {
    let options = suited(PgConnectOptions::clone(&pool.connect_options()));
    // Setting it makes sqlx forget the certificate files that it has read.
    let ssl_mode = options.get_ssl_mode();
    options.ssl_mode(ssl_mode)
}

fn suited(options: PgConnectOptions) -> PgConnectOptions {
    let name = options.get_application_name().unwrap_or("slotwise").to_owned();
    // PgBouncer refuses a connection that sets extra_float_digits.
    options.application_name(&name).extra_float_digits(None).disable_statement_logging()
}

/// How long a connection with the settings of `pool` may take to open.
pub(crate) fn time_to_connect(pool: &PgPool) -> Duration {
    pool.options().get_acquire_timeout().max(DEFAULT_CONNECT_TIMEOUT)
}

/// A connection with the settings of `pool`, but outside it.
pub(crate) async fn open(pool: &PgPool) -> Result<PgConnection> {
    within(time_to_connect(pool), async { Ok(options_of(pool).connect().await?) }).await
}

/// A time limit is the only way to notice a connection that died in silence.
pub(crate) async fn within<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, call).await.unwrap_or_else(|_| Err(Error::no_answer(limit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_with_several_addresses_is_relayed_with_time_for_each() {
        let settings =
            |host| Settings::read(&format!("host={host} user=a password=b sslmode=disable connect_timeout=9"));
        let named = settings("db.invalid").unwrap();
        assert!(direct_pool(&named, 2).unwrap().is_none());
        assert!(time_to_connect(&relayed_pool(named, 3).unwrap()) > Duration::from_secs(27));
        assert_eq!(count_addresses(&settings("localhost").unwrap()).await, 1);
        assert_eq!(count_addresses(&settings("localhost,127.0.0.1,/tmp").unwrap()).await, 3);
    }
}
