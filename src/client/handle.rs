//! The client itself. The other files of this module add its calls.

use serde::de::DeserializeOwned;
use sqlx::{Decode, PgPool, Postgres, Type, types::Json};

use crate::{
    Result,
    store::{
        client::executor::{Call, Executor},
        statement::{Row, Statements, only},
    },
};

/// Enqueues jobs, waits for them, reads the [`views`](crate::views) and operates the fleet. Clones share one pool.
///
/// Enqueueing needs [`Access::Producer`], reading and waiting [`Access::Viewer`], and [`set_labels`](Self::set_labels)
/// [`Access::Worker`]. Any other change needs [`Access::Admin`].
///
/// [`Access::Producer`]: crate::Access::Producer
/// [`Access::Viewer`]: crate::Access::Viewer
/// [`Access::Worker`]: crate::Access::Worker
/// [`Access::Admin`]: crate::Access::Admin
///
/// ```no_run
/// # async fn example() -> slotwise::Result<()> {
/// use slotwise::{Client, NewJob};
///
/// let client = Client::new(slotwise::connect("postgres://localhost/app").await?);
/// let id = client.enqueue(NewJob::new("add", [2, 3])).await?;
/// let sum: i64 = client.wait(id).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Client {
    pub(super) pool: PgPool,
    pub(super) statements: Statements,
}

impl Client {
    /// A client that works on any pool, also one that leads to PgBouncer in transaction mode.
    pub fn new(pool: PgPool) -> Self {
        Self { pool, statements: Statements::PoolerSafe }
    }

    /// Uses named prepared statements, which make each call one trip to the database.
    ///
    /// Turn it on unless a pooler that cannot follow them is in between.
    #[must_use]
    pub fn prepare_statements(mut self, prepare: bool) -> Self {
        self.statements = if prepare { Statements::Prepared } else { Statements::PoolerSafe };
        self
    }

    pub(super) async fn fetch<T: Row>(&self, call: impl Call) -> Result<Vec<T>> {
        Executor::from(&self.pool).fetch(self.statements, call).await
    }

    /// For a query that returns each row as one JSON object.
    pub(super) async fn rows<T: DeserializeOwned + 'static>(&self, call: impl Call) -> Result<Vec<T>> {
        Ok(self.fetch(call).await?.into_iter().map(|(Json(row),)| row).collect())
    }

    pub(super) async fn value<T: for<'r> Decode<'r, Postgres> + Type<Postgres>>(&self, call: impl Call) -> Result<T> {
        only(self.fetch(call).await?).map(|(value,)| value)
    }

    pub(super) async fn execute(&self, call: impl Call) -> Result<()> {
        self.fetch::<()>(call).await.map(drop)
    }
}
