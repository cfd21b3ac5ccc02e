//! What the rounds and the sweeps of one replica share.

mod chores;
mod refusals;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::sync::Notify;

use self::{chores::Chores, refusals::Refusals};
use super::Observer;
use crate::{
    Error, Result,
    ids::ReplicaId,
    store::{link::Link, migrate::Installed},
};

const RETRY_AFTER: Duration = Duration::from_millis(200);

pub(super) struct Replica {
    pub(super) id: ReplicaId,
    pub(super) name: String,
    pub(super) observer: Option<Arc<dyn Observer>>,
    /// Notified by the rounds when the feed says that a sweep has work.
    pub(super) sweep_wanted: Notify,
    pub(super) chores: Chores,
    pub(super) refusals: Refusals,
    stores_verdicts: AtomicBool,
    in_touch: AtomicBool,
}

impl Replica {
    pub(super) fn new(id: ReplicaId, name: String, observer: Option<Arc<dyn Observer>>) -> Self {
        Self {
            id,
            name,
            observer,
            sweep_wanted: Notify::new(),
            chores: Chores::default(),
            refusals: Refusals::default(),
            stores_verdicts: false.into(),
            in_touch: true.into(),
        }
    }

    /// Whether this is the one replica that records verdicts.
    pub(super) fn stores_verdicts(&self) -> bool {
        self.stores_verdicts.load(Relaxed)
    }

    pub(super) fn checked_in(&self, stores_verdicts: bool) {
        self.stores_verdicts.store(stores_verdicts, Relaxed);
        self.chores.database_answered();
        if !self.in_touch.swap(true, Relaxed) {
            tracing::info!("the database answers again");
        }
        self.observer.iter().for_each(|observer| observer.reached_database(true));
    }

    /// Waits while the schema is an earlier release's. The replica is alive and not ready meanwhile, so that a rolling
    /// deploy keeps that release's schedulers.
    pub(super) async fn await_migration(&self, link: &mut Link) -> Result<()> {
        let mut installed = Installed::read(link).await?;
        if installed.is_behind() {
            tracing::warn!("the schema is an earlier release's; this scheduler waits for `slotwise migrate`");
        }
        while installed.is_behind() {
            self.observer.iter().for_each(|observer| observer.reached_database(false));
            tokio::time::sleep(RETRY_AFTER).await;
            match Installed::read(link).await {
                Err(error) if error.is_transient() => {}
                read => installed = read?,
            }
        }
        installed.check_exact()
    }

    /// Logs a failure and pauses. Fails only if the schema, the role's access or a pooler rules this replica out.
    pub(super) async fn recover(&self, chore: &'static str, error: Error, link: &mut Link) -> Result<()> {
        self.chores.failed(chore, &error);
        if error.is_transient() {
            if self.in_touch.swap(false, Relaxed) {
                tracing::warn!(chore, %error, "the scheduler will keep trying");
            }
            self.observer.iter().for_each(|observer| observer.reached_database(false));
        } else if matches!(error, Error::PermissionDenied(_) | Error::BehindPooler(_)) {
            return Err(error);
        } else if let Err(fatal @ (Error::NotMigrated | Error::SchemaTooNew { .. })) =
            Installed::read(link).await.and_then(Installed::check_exact)
        {
            return Err(fatal);
        } else {
            tracing::error!(chore, %error, "the scheduler will keep trying");
        }
        tokio::time::sleep(RETRY_AFTER).await;
        Ok(())
    }
}
