//! Waits for notifications on one channel. They only shorten a wait: callers poll as well.

use std::time::Duration;

use sqlx::{
    PgPool,
    postgres::{PgListener, PgPoolOptions},
};
use tokio::{task::JoinSet, time::Instant};

use super::{
    connect::{options_of, time_to_connect, within},
    statement::{Query, Row, only},
};
use crate::{Error, Result};

/// A listener hears nothing from a dead connection, so a quiet one is tested this often.
const PROBE_AFTER: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);
const TIME_LIMIT: Duration = Duration::from_secs(2);

pub(crate) struct Listener {
    pool: PgPool,
    channel: String,
    connection: Option<PgListener>,
    connecting: JoinSet<Result<PgListener>>,
    heard_at: Instant,
    reconnect_at: Instant,
}

/// Why a wait ended.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Wake {
    /// The payloads of the notifications that had arrived.
    Notified(Vec<String>),
    /// The connection was lost or is new, so notifications may have been missed.
    Gap,
    TimedOut,
}

impl Listener {
    pub(crate) fn new(pool: &PgPool, channel: String) -> Self {
        let now = Instant::now();
        Self {
            pool: pool.clone(),
            channel,
            connection: None,
            connecting: JoinSet::new(),
            heard_at: now,
            reconnect_at: now,
        }
    }

    /// Safe to drop at any point.
    pub(crate) async fn wait(&mut self, longest: Duration) -> Wake {
        self.try_wait(longest).await.unwrap_or_else(|error| {
            tracing::debug!(%error, "not listening; polling meanwhile");
            self.connection = None;
            Wake::Gap
        })
    }

    async fn try_wait(&mut self, longest: Duration) -> Result<Wake> {
        if self.heard_at.elapsed() >= PROBE_AFTER {
            self.fetch_one::<()>(query!("ping")).await?;
        }
        let Some(connection) = &mut self.connection else {
            return self.reconnect(longest).await;
        };
        let Ok(received) = tokio::time::timeout(longest, connection.try_recv()).await else {
            return Ok(Wake::TimedOut);
        };
        let first = received?.ok_or(sqlx::Error::PoolClosed)?;
        let all = std::iter::once(first).chain(std::iter::from_fn(|| connection.next_buffered()));
        self.heard_at = Instant::now();
        Ok(Wake::Notified(all.map(|notification| notification.payload().to_owned()).collect()))
    }

    /// Connects in the background, since a login may take longer than any wait.
    async fn reconnect(&mut self, longest: Duration) -> Result<Wake> {
        if self.connecting.is_empty() {
            self.connecting.spawn(listen(self.pool.clone(), self.channel.clone(), self.reconnect_at));
        }
        let Ok(Some(connected)) = tokio::time::timeout(longest, self.connecting.join_next()).await else {
            return Ok(Wake::TimedOut);
        };
        self.reconnect_at = Instant::now() + RECONNECT_AFTER;
        self.connection = Some(connected.map_err(|ended| Error::System(ended.into()))??);
        self.heard_at = Instant::now();
        Ok(Wake::Gap)
    }

    /// Runs `query` in the listening session, if there is one.
    pub(crate) async fn fetch_one<T: Row>(&mut self, query: Query) -> Result<Option<T>> {
        let Some(mut connection) = self.connection.take() else { return Ok(None) };
        let rows =
            within(TIME_LIMIT, async { query.fetch_all(&mut connection).await.map_err(Error::of_own_statement) })
                .await?;
        (self.connection, self.heard_at) = (Some(connection), Instant::now());
        Ok(Some(T::from_row(&only(rows)?)?))
    }
}

async fn listen(pool: PgPool, channel: String, start: Instant) -> Result<PgListener> {
    tokio::time::sleep_until(start).await;
    // Never reused, because the session may hold an advisory lock.
    let single = PgPoolOptions::new().max_connections(1).after_release(|_, _| Box::pin(async { Ok(false) }));
    let single = single.acquire_timeout(time_to_connect(&pool)).connect_lazy_with(options_of(&pool));
    let mut connection = PgListener::connect_with(&single).await?;
    connection.eager_reconnect(false);
    within(TIME_LIMIT, async { Ok(connection.listen(&channel).await?) }).await?;
    Ok(connection)
}
