//! Where the pages get their rows.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Semaphore, time::timeout};

use super::{
    failure::Failure,
    span::{STEPS, Span},
};
use crate::{
    Client, Error, Result,
    client::steps::Step,
    store::connect::within,
    views::{Daemon, Demand, Problem, Queue, Schedule, Scheduler, Worker},
    web::cached::Cached,
};

const SEARCHES_AT_ONCE: usize = 3;
const SEARCH_PATIENCE: Duration = Duration::from_secs(10);
const SEARCH_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct Source {
    pub(super) workers: Cached<Worker>,
    pub(super) queues: Cached<Queue>,
    pub(super) demand: Cached<Demand>,
    pub(super) health: Cached<Problem>,
    pub(super) schedulers: Cached<Scheduler>,
    pub(super) daemons: Cached<Daemon>,
    pub(super) schedules: Cached<Schedule>,
    steps: [Cached<Step>; Span::ALL.len()],
    searches: Arc<Semaphore>,
    client: Client,
}

impl Source {
    pub(super) fn new(client: Client) -> Self {
        let steps = |span: Span| {
            Cached::new(&client, move |client| async move { client.steps(STEPS, span.minutes_a_step()).await })
        };
        Self {
            workers: Cached::new(&client, |client| async move { client.workers().await }),
            queues: Cached::new(&client, |client| async move { client.queues().await }),
            demand: Cached::new(&client, |client| async move { client.demand().await }),
            health: Cached::new(&client, |client| async move { client.health().await }),
            schedulers: Cached::new(&client, |client| async move { client.schedulers().await }),
            daemons: Cached::new(&client, |client| async move { client.daemons().await }),
            schedules: Cached::new(&client, |client| async move { client.schedules().await }),
            steps: Span::ALL.map(steps),
            searches: Arc::new(Semaphore::new(SEARCHES_AT_ONCE)),
            client,
        }
    }

    pub(super) fn steps(&self, span: Span) -> &Cached<Step> {
        &self.steps[span as usize]
    }

    /// A read of jobs, which cannot be cached. Postgres goes on with one that a browser has given up on, so it keeps
    /// its turn until it ends, and slow ones do not pile up.
    pub(super) async fn search<T, F>(&self, read: impl FnOnce(Client) -> F) -> Result<T, Failure>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let read = within(SEARCH_LIMIT, read(self.client.clone()));
        let in_turn = async {
            let turn = self.searches.clone().acquire_owned().await;
            let search = tokio::spawn(async move {
                let _turn = turn;
                read.await
            });
            search.await.map_err(|ended| Error::System(ended.into()))?
        };
        Ok(timeout(SEARCH_PATIENCE, in_turn).await.map_err(|_| Failure::too_slow(SEARCH_PATIENCE))??)
    }
}
