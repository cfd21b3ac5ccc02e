//! What the attempts on one worker share.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use sqlx::PgPool;
use tokio_util::sync::CancellationToken;

use crate::{
    JobId, WorkerId,
    store::{batch_results::Undecoded, statement::Statements, worker::readiness::Readiness},
    worker::{attempts::abort::Abort, recorder::Recorder},
};

/// The worker that an attempt runs on.
pub(crate) struct Host {
    pub id: WorkerId,
    pub name: String,
    pub shutdown: CancellationToken,
    pub abort: Abort,
    pub database: Database,
    pub recorder: Recorder,
}

pub(crate) enum Database {
    Real { pool: PgPool, statements: Statements },
    Fake(Arc<FakeDatabase>),
}

/// What the test kit has in place of a database.
pub(crate) struct FakeDatabase {
    pub parent_results: Vec<(JobId, String)>,
    pub batch_results: Vec<Undecoded>,
    pub stored: Mutex<Stored>,
}

/// Values are JSON text.
#[derive(Default)]
pub(crate) struct Stored {
    pub log: String,
    pub progress: Option<String>,
    pub checkpoints: BTreeMap<String, String>,
    pub readiness: Option<Readiness>,
}

impl FakeDatabase {
    pub(crate) fn stored(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
