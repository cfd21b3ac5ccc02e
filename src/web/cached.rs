//! A view that is read at a bounded cost to the database, however many people ask for it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::time::{Instant, timeout};

use crate::{Client, Error, Result, store::connect::within};

/// A reading is reused for this long, or for `REST` times as long as it took.
const FRESH_FOR: Duration = Duration::from_secs(1);
const REST: u32 = 4;
/// After this long a caller makes do with the previous reading, if that is `USABLE_FOR` old at most.
const PATIENCE: Duration = Duration::from_secs(3);
const USABLE_FOR: Duration = Duration::from_secs(90);
const READ_LIMIT: Duration = Duration::from_secs(20);

pub(super) type Rows<T> = Result<Arc<[T]>, Arc<Error>>;

type Read<T> = dyn Fn() -> BoxFuture<'static, Result<Vec<T>>> + Send + Sync;
type ReadUnderWay<T> = Shared<BoxFuture<'static, Arc<Reading<T>>>>;

pub(super) struct Cached<T> {
    read: Box<Read<T>>,
    readings: Mutex<Readings<T>>,
}

struct Readings<T> {
    latest: Option<ReadUnderWay<T>>,
    previous: Option<Arc<Reading<T>>>,
}

struct Reading<T> {
    rows: Rows<T>,
    finished: Instant,
    fresh_for: Duration,
}

impl<T: Send + Sync + 'static> Cached<T> {
    pub(super) fn new<F>(client: &Client, read: impl Fn(Client) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let client = client.clone();
        let readings = Mutex::new(Readings { latest: None, previous: None });
        Self { read: Box::new(move || read(client.clone()).boxed()), readings }
    }

    /// Answers within `PATIENCE` if there is a reading to fall back on, and otherwise within `READ_LIMIT`.
    pub(super) async fn rows(&self) -> Rows<T> {
        let (latest, previous) = self.refresh();
        let reading = match previous.filter(|reading| reading.finished.elapsed() < USABLE_FOR) {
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

    fn refresh(&self) -> (ReadUnderWay<T>, Option<Arc<Reading<T>>>) {
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        let finished = readings.latest.as_ref().and_then(Shared::peek).cloned();
        if let Some(stale) = finished.filter(|reading| reading.finished.elapsed() > reading.fresh_for) {
            *readings = Readings { latest: None, previous: Some(stale) };
        }
        let after_failure = readings.previous.as_ref().is_some_and(|previous| previous.rows.is_err());
        (readings.latest.get_or_insert_with(|| self.start_reading(after_failure)).clone(), readings.previous.clone())
    }

    fn start_reading(&self, after_failure: bool) -> ReadUnderWay<T> {
        let (read, started) = ((self.read)(), Instant::now());
        let reading = async move {
            let rows = within(READ_LIMIT, read).await.map(Arc::from).map_err(Arc::new);
            // The reading that ends an outage has spent its time waiting for the database, not burdening it.
            let rest = if rows.is_ok() && !after_failure { started.elapsed() * REST } else { Duration::ZERO };
            Arc::new(Reading { rows, finished: Instant::now(), fresh_for: rest.max(FRESH_FOR) })
        };
        let pending = reading.boxed().shared();
        // It goes on when its callers have given up, so that a slow view is there for the next of them.
        tokio::spawn(pending.clone());
        pending
    }
}
