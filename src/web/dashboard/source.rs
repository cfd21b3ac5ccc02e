//! Where the pages get their rows.

use std::{sync::Arc, time::Duration};

use axum::extract::{Request, State};
use tokio::{sync::Semaphore, time::timeout};

use super::{
    failure::Failure,
    fleet::Fleet,
    job_lists::JobLists,
    parts::controls::Controls,
    waiting::{self, Waiting},
};
use crate::{
    Client, Result,
    views::{Daemon, Problem, Queue, Scheduler},
    web::cached::{Cached, Installation},
};

const SEARCHES_AT_ONCE: usize = 3;
const SEARCH_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Source {
    pub(super) fleet: Fleet,
    pub(super) queues: Cached<Queue>,
    pub(super) demand: Cached<Waiting>,
    pub(super) health: Cached<Problem>,
    pub(super) schedulers: Cached<Scheduler>,
    pub(super) daemons: Cached<Daemon>,
    pub(super) job_lists: JobLists,
    is_small: Cached<bool>,
    installation: Installation,
    searches: Semaphore,
    pub(super) client: Client,
    pub(super) controls: Controls,
}

impl Source {
    pub(super) fn new(client: Client) -> Self {
        let installation = Installation::new(&client);
        Self {
            fleet: Fleet::new(&installation),
            queues: Cached::new(&installation, |client| async move { client.queues().await }),
            demand: Cached::new(&installation, |client| async move { waiting::read(&client).await }),
            health: Cached::new(&installation, |client| async move { client.health().await }),
            schedulers: Cached::new(&installation, |client| async move { client.schedulers().await }),
            daemons: Cached::new(&installation, |client| async move { client.daemons().await }),
            job_lists: JobLists::new(&installation),
            is_small: Cached::new(
                &installation,
                |client| async move { Ok(vec![client.is_small_installation().await?]) },
            ),
            installation,
            searches: Semaphore::new(SEARCHES_AT_ONCE),
            client,
            controls: Controls::default(),
        }
    }

    /// After an action, so that the next page shows what it did.
    pub(super) fn forget(&self) {
        self.fleet.forget();
        self.job_lists.forget();
        self.queues.forget();
        self.demand.forget();
        self.health.forget();
        self.daemons.forget();
    }

    /// A read of jobs, which cannot be cached. Only a few run at once, and Postgres ends one that is given up.
    pub(super) async fn search<T, F>(&self, read: impl FnOnce(Client) -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T>>,
    {
        let in_turn = async {
            let _turn = self.searches.acquire().await;
            read(self.client.clone()).await
        };
        Ok(timeout(SEARCH_PATIENCE, in_turn).await.map_err(|_| Failure::too_slow(SEARCH_PATIENCE))??)
    }
}

/// Runs before each page, since a small installation is read more often.
pub(super) async fn note_size(State(source): State<Arc<Source>>, request: Request) -> Request {
    if let Some(is_small) = source.is_small.glance() {
        source.installation.set_small(is_small[0]);
    }
    request
}
