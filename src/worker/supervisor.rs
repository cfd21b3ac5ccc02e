//! The worker's own thread, which takes it from one life to the next.

use std::time::Duration;

use sqlx::PgPool;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    backoff::Backoff,
    life::{Ending, Life, cycle},
    settings::Settings,
};
use crate::{
    Error, Result, WorkerId, own_thread,
    store::{
        link::Link,
        migrate::check_schema,
        worker::{
            heartbeat,
            registration::{self, Registration},
        },
    },
};

pub(super) async fn run(mut settings: Settings, pool: PgPool, shutdown: CancellationToken) -> Result<()> {
    let registration = settings.full_registration()?;
    settings.force = settings.force.child_token();
    let _force_when_dropped = settings.force.clone().drop_guard();
    let span = tracing::info_span!("worker", name = ?registration.name);
    let supervisor = Supervisor { settings, registration, pool, shutdown, runtime: Handle::current() };
    own_thread::run("slotwise-worker", async move || supervisor.run().instrument(span).await).await
}

struct Supervisor {
    settings: Settings,
    registration: Registration,
    pool: PgPool,
    shutdown: CancellationToken,
    /// The caller's, for handlers.
    runtime: Handle,
}

impl Supervisor {
    async fn run(self) -> Result<()> {
        let mut link = Link::new(&self.pool, self.settings.statements());
        let mut registered = self.unless_ending(self.register(&mut link, None)).await;
        while let Some(id) = registered.transpose()? {
            tracing::info!(%id, kinds = ?self.registration.kinds, slots = self.registration.slots, "registered");
            let life = Life::new(id, &self.settings, &self.pool, &self.runtime, &self.shutdown);
            registered = match cycle::run(life, &mut link).await? {
                Ending::Evicted => {
                    self.unless_ending(self.register_again(&mut link, id)).await.and_then(Result::transpose)
                }
                Ending::TakenOver | Ending::ShutDown => None,
            };
        }
        Ok(())
    }

    async fn unless_ending<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.shutdown.cancelled() => None,
            () = self.settings.force.cancelled() => None,
            returned = call => Some(returned),
        }
    }

    async fn register(&self, link: &mut Link, previous: Option<WorkerId>) -> Result<WorkerId> {
        check_schema(link).await?;
        registration::register(link, &self.registration, previous).await
    }

    /// Unlike the first registration, this one outwaits an outage. `None` if the name was taken over meanwhile.
    async fn register_again(&self, link: &mut Link, evicted: WorkerId) -> Result<Option<WorkerId>> {
        tracing::warn!("evicted; registering again");
        let mut backoff = Backoff::default();
        loop {
            let registered = match self.register(link, Some(evicted)).await {
                Err(replaced @ Error::Replaced(_)) => match heartbeat::send(link, evicted, None).await {
                    Ok(answer) if answer.taken_over => Ok(None),
                    Ok(_) => Err(replaced),
                    Err(error) => Err(error),
                },
                registered => registered.map(Some),
            };
            match registered {
                Err(error) if error.is_transient() => backoff.failed("register", &error, Duration::from_secs(1)).await,
                registered => return registered,
            }
        }
    }
}
