//! One life of a worker, which begins with a registration.
//!
//! `cycle` runs the loops of this folder side by side, and ends them in order. They share a [`Life`].

mod auto_prefetch;
mod copies;
pub(super) mod cycle;
mod heartbeat;
mod links;
mod notifications;
mod receiver;
mod reporter;

use std::sync::Arc;

use sqlx::PgPool;
use tokio::{runtime::Handle, sync::Notify};
use tokio_util::sync::CancellationToken;

use self::links::Links;
use super::{
    attempts::{abort::Abort, held::HeldAssignments, runner::Runners},
    context::{Database, Host},
    recorder::Recorder,
    settings::Settings,
};
use crate::WorkerId;

/// How a life ended, unless it was by an error.
pub(super) enum Ending {
    Evicted,
    TakenOver,
    ShutDown,
}

pub(super) struct Life<'a> {
    pub id: WorkerId,
    pub settings: &'a Settings,
    pub pool: &'a PgPool,
    pub links: Links,
    pub runners: Arc<Runners>,
    pub receive_now: Notify,
    pub beat_now: Notify,
    pub shutdown: &'a CancellationToken,
}

impl<'a> Life<'a> {
    pub(super) fn new(
        id: WorkerId,
        settings: &'a Settings,
        pool: &'a PgPool,
        runtime: &Handle,
        shutdown: &'a CancellationToken,
    ) -> Self {
        let database = Database::Real { pool: pool.clone(), statements: settings.statements() };
        let name = settings.registration.name.clone();
        let abort_now = CancellationToken::new();
        let abort = Abort { after: settings.time_to_stop(), now: abort_now.clone() };
        let host = Host { id, name, shutdown: shutdown.clone(), abort, database, recorder: Recorder::default() };
        let runners = Arc::new(Runners {
            held: HeldAssignments::new(host, settings.slots as usize),
            handlers: settings.handlers.clone(),
            runtime: runtime.clone(),
            handlers_abort_themselves: settings.handlers_abort_themselves,
            abort: abort_now,
        });
        let links = Links::new(pool, settings.statements());
        let (receive_now, beat_now) = Default::default();
        Self { id, settings, pool, links, runners, receive_now, beat_now, shutdown }
    }

    pub(super) fn held(&self) -> &HeldAssignments {
        &self.runners.held
    }
}
