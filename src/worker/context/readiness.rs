//! Whether a daemon's copy is up, and where.

use tokio::sync::Mutex;

use super::{Context, Database};
use crate::{
    Error, Result,
    store::worker::readiness::{self, Readiness},
    worker::backoff::outwait_outage,
};

/// What the database last accepted. It is locked during a call, so that a repetition cannot overtake a change.
pub(super) type LastSaid = Mutex<Option<Readiness>>;

impl Context {
    /// Says whether this copy of a daemon is up, and so is listed in `endpoints`. It returns once that has committed.
    ///
    /// An `address` that is only a port, such as `":8000"`, gets the worker's host. With `None`, the last one stands.
    /// It keeps trying for a minute if the database is away, and the worker says it again after a failover. For a job
    /// that is no daemon's, nothing is stored.
    ///
    /// # Errors
    ///
    /// [`Error::LimitExceeded`] for an address of more than 1,024 characters, and [`Error::AssignmentLost`] if the
    /// attempt no longer holds the job. Nothing changes then.
    pub async fn set_ready(&self, ready: bool, address: Option<&str>) -> Result<()> {
        let mut said = self.0.readiness.get_or_init(Box::default).lock().await;
        let address = address.map(str::to_owned).or_else(|| said.as_ref()?.address.clone());
        let readiness = Readiness { ready, address };
        self.store_readiness(&readiness).await?;
        *said = Some(readiness);
        Ok(())
    }

    pub(in crate::worker) fn has_set_ready(&self) -> bool {
        self.0.readiness.get().is_some()
    }

    /// A failover to a standby that was behind may have lost it.
    pub(in crate::worker) async fn repeat_readiness(self) {
        let said = self.0.readiness.get_or_init(Box::default).lock().await;
        let Some(readiness) = &*said else { return };
        match self.store_readiness(readiness).await {
            Ok(()) | Err(Error::AssignmentLost(_)) => {}
            Err(error) => tracing::warn!(job = %self.job_id(), %error, "cannot repeat whether a copy is ready"),
        }
    }

    async fn store_readiness(&self, readiness: &Readiness) -> Result<()> {
        match &self.0.host.database {
            Database::Real { pool, statements } => {
                let set = || readiness::set(pool, *statements, self.0.host.id, self.assignment_id(), readiness);
                let is_held = outwait_outage("say whether a copy is ready", set).await?;
                is_held.then_some(()).ok_or(Error::AssignmentLost(self.job_id()))
            }
            Database::Fake(fake) => {
                fake.stored().readiness = Some(readiness.clone());
                Ok(())
            }
        }
    }
}
