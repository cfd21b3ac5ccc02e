//! A view that is read at a bounded cost to the database, however many people ask for it.

use std::{
    hash::Hash,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use indexmap::IndexMap;
use tokio::time::{Instant, timeout};

use crate::{Client, Error, Result, store::connect::within};

/// A reading is reused for this long at least, and otherwise for a multiple of what it costs.
const FRESH_FOR: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(60);
/// Open pages keep asking for a few dozen views, which together may take only a few percent of a core.
const REST_FOR_PAGES: u32 = 200;
/// In a small installation a read costs mostly connecting and planning, and the scheduler has time to spare.
const REST_IF_SMALL: u32 = 10;
const REST_FOR_SCRAPES: u32 = 4;
/// A large installation's page does not wait for a read that costs more, if there is a previous reading.
const QUICK: Duration = Duration::from_millis(50);
/// After this long a caller makes do with the previous reading, if that is `USABLE_FOR` old at most.
const PATIENCE: Duration = Duration::from_secs(3);
const USABLE_FOR: Duration = Duration::from_secs(90);
const READ_LIMIT: Duration = Duration::from_secs(20);
const MOST_KEYS: usize = 64;

pub(super) type Rows<T> = Result<Arc<[T]>, Arc<Error>>;

type Read<T> = dyn Fn() -> BoxFuture<'static, Result<Vec<T>>> + Send + Sync;
type ReadUnderWay<T> = Shared<BoxFuture<'static, Arc<Reading<T>>>>;

/// What the readings of one dashboard have in common.
#[derive(Clone)]
pub(super) struct Installation {
    client: Client,
    is_small: Arc<AtomicBool>,
}

impl Installation {
    /// It counts as large until it is known to be small.
    pub(super) fn new(client: &Client) -> Self {
        Self { client: client.clone(), is_small: Arc::default() }
    }

    pub(super) fn set_small(&self, is_small: bool) {
        self.is_small.store(is_small, Ordering::Relaxed);
    }

    fn is_small(&self) -> bool {
        self.is_small.load(Ordering::Relaxed)
    }
}

pub(super) struct Cached<T> {
    read: Box<Read<T>>,
    installation: Installation,
    is_scraped: bool,
    readings: Mutex<Readings<T>>,
}

struct Readings<T> {
    latest: Option<ReadUnderWay<T>>,
    previous: Option<Arc<Reading<T>>>,
}

struct Reading<T> {
    rows: Rows<T>,
    finished: Instant,
    took: Duration,
    /// The quicker of this read and the one before, since one alone may have waited for a connection or a lock.
    cost: Duration,
}

impl<T: Send + Sync + 'static> Cached<T> {
    pub(super) fn new<F>(installation: &Installation, read: impl Fn(Client) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let (client, installation) = (installation.client.clone(), installation.clone());
        let readings = Mutex::new(Readings { latest: None, previous: None });
        Self { read: Box::new(move || read(client.clone()).boxed()), installation, is_scraped: false, readings }
    }

    /// Scrapes come seldom, and would rather wait than get an old reading.
    pub(super) fn for_scrapes<F>(client: &Client, read: impl Fn(Client) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        Self { is_scraped: true, ..Self::new(&Installation::new(client), read) }
    }

    /// Answers within `PATIENCE` if there is a reading to fall back on, and otherwise within `READ_LIMIT`.
    pub(super) async fn rows(&self) -> Rows<T> {
        let (latest, previous) = self.refresh();
        let would_rather_wait = self.is_scraped || self.installation.is_small();
        let reading = match previous.filter(|reading| reading.finished.elapsed() < USABLE_FOR) {
            Some(previous) if !would_rather_wait && previous.cost > QUICK => latest.peek().cloned().unwrap_or(previous),
            Some(previous) => timeout(PATIENCE, latest).await.unwrap_or(previous),
            None => latest.await,
        };
        reading.rows.clone()
    }

    /// Answers within `PATIENCE`.
    pub(super) async fn rows_promptly(&self) -> Rows<T> {
        // The margin lets the previous reading come first.
        let rows = timeout(PATIENCE + Duration::from_millis(100), self.rows()).await;
        rows.unwrap_or_else(|_| Err(Error::no_answer(PATIENCE).into()))
    }

    /// How long ago the newest reading finished.
    pub(super) fn age(&self) -> Duration {
        self.newest().map(|reading| reading.finished.elapsed()).unwrap_or_default()
    }

    /// The rows that are at hand, unless they are too old to show. Nobody waits for the read that this may start.
    pub(super) fn glance(&self) -> Option<Arc<[T]>> {
        drop(self.refresh());
        self.newest().filter(|reading| reading.finished.elapsed() < USABLE_FOR)?.rows.clone().ok()
    }

    /// The next caller gets a reading that begins after this.
    pub(super) fn forget(&self) {
        *locked(&self.readings) = Readings { latest: None, previous: None };
    }

    fn newest(&self) -> Option<Arc<Reading<T>>> {
        let readings = locked(&self.readings);
        readings.latest.as_ref().and_then(Shared::peek).or(readings.previous.as_ref()).cloned()
    }

    fn refresh(&self) -> (ReadUnderWay<T>, Option<Arc<Reading<T>>>) {
        let mut readings = locked(&self.readings);
        let finished = readings.latest.as_ref().and_then(Shared::peek).cloned();
        if let Some(stale) = finished.filter(|reading| reading.finished.elapsed() > self.rest_after(reading)) {
            *readings = Readings { latest: None, previous: Some(stale) };
        }
        let previous = readings.previous.clone();
        (readings.latest.get_or_insert_with(|| self.start_reading(previous.as_deref())).clone(), previous)
    }

    fn rest_after(&self, reading: &Reading<T>) -> Duration {
        let for_pages = if self.installation.is_small() { REST_IF_SMALL } else { REST_FOR_PAGES };
        let rest = if self.is_scraped { reading.took * REST_FOR_SCRAPES } else { reading.cost * for_pages };
        rest.clamp(FRESH_FOR, LONGEST_REST)
    }

    fn start_reading(&self, previous: Option<&Reading<T>>) -> ReadUnderWay<T> {
        let after_failure = previous.is_some_and(|previous| previous.rows.is_err());
        let took_before = previous.map(|previous| previous.took).unwrap_or_default();
        let (read, started) = ((self.read)(), Instant::now());
        let reading = async move {
            let rows = within(READ_LIMIT, read).await.map(Arc::from).map_err(Arc::new);
            // The reading that ends an outage has spent its time waiting for the database, not burdening it.
            let took = if rows.is_ok() && !after_failure { started.elapsed() } else { Duration::ZERO };
            Arc::new(Reading { rows, finished: Instant::now(), took, cost: took.min(took_before) })
        };
        let pending = reading.boxed().shared();
        // It goes on when its callers have given up, so that a slow view is there for the next of them.
        tokio::spawn(pending.clone());
        pending
    }
}

/// A [`Cached`] for each of the keys that were last asked for.
pub(super) struct CachedBy<K, T> {
    make: Box<dyn Fn(K) -> Cached<T> + Send + Sync>,
    /// The one that has gone unused the longest is first.
    by_key: Mutex<IndexMap<K, Arc<Cached<T>>>>,
}

impl<K: Clone + Eq + Hash + Send + Sync + 'static, T: Send + Sync + 'static> CachedBy<K, T> {
    pub(super) fn new<F>(
        installation: &Installation,
        read: impl Fn(Client, K) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let installation = installation.clone();
        let make = move |key: K| {
            let read = read.clone();
            Cached::new(&installation, move |client| read(client, key.clone()))
        };
        Self { make: Box::new(make), by_key: Mutex::default() }
    }

    pub(super) async fn rows(&self, key: K) -> Rows<T> {
        self.of(key).rows().await
    }

    pub(super) fn age(&self, key: K) -> Duration {
        self.of(key).age()
    }

    pub(super) fn forget(&self) {
        locked(&self.by_key).clear();
    }

    fn of(&self, key: K) -> Arc<Cached<T>> {
        let mut by_key = locked(&self.by_key);
        let cached = by_key.shift_remove(&key).unwrap_or_else(|| Arc::new((self.make)(key.clone())));
        by_key.insert(key, cached.clone());
        if by_key.len() > MOST_KEYS {
            by_key.shift_remove_index(0);
        }
        cached
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_costly_reading_is_kept_only_in_a_large_installation() {
        let never_connected = sqlx::PgPool::connect_lazy("postgres://localhost/unused").unwrap();
        let installation = Installation::new(&Client::new(never_connected));
        let cached: Cached<&str> = Cached::new(&installation, |_| async { Ok(vec!["new"]) });
        let (cost, finished) = (Duration::from_millis(200), Instant::now() - Duration::from_secs(3));
        let old = Arc::new(Reading { rows: Ok(Arc::from(vec!["old"])), finished, took: cost, cost });
        locked(&cached.readings).latest = Some(std::future::ready(old).boxed().shared());

        for _ in 0..2 {
            assert_eq!(cached.rows().await.unwrap()[0], "old");
        }
        installation.set_small(true);
        assert_eq!(cached.rows().await.unwrap()[0], "new");
    }
}
