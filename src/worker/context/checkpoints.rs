//! Named values that outlive an attempt, so that the next one can resume.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::PgConnection;

use super::{Context, Database, decode};
use crate::{
    Error, Executor, Result,
    store::{statement::Statements, worker::checkpoints},
    worker::backoff::outwait_outage,
};

const MAX_CHECKPOINT_BYTES: usize = 16 << 20;

impl Context {
    /// The value that this attempt or an earlier one last saved under `name`. The members of a gang share their names.
    pub async fn checkpoint<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let text = match &self.0.host.database {
            Database::Real { pool, statements } => {
                outwait_outage("read a checkpoint", || checkpoints::read(pool, *statements, self.job_id(), name))
                    .await?
            }
            Database::Fake(fake) => fake.stored().checkpoints.get(name).cloned(),
        };
        text.map(|text| decode(format_args!("the checkpoint {name:?}"), &text)).transpose()
    }

    /// Stores `value` under `name` in place of any earlier one, and returns once that has committed.
    ///
    /// It uses the pool that the worker was given, and keeps trying for a minute if the database is away.
    ///
    /// # Errors
    ///
    /// [`Error::LimitExceeded`] for more than 16 MiB of JSON, and [`Error::AssignmentLost`] if the attempt no longer
    /// holds the job. Nothing is stored then.
    pub async fn save_checkpoint(&self, name: &str, value: impl Serialize) -> Result<()> {
        let text = checkpoint_text(name, value)?;
        self.save_text(name, &text).await
    }

    /// As [`save_checkpoint`](Self::save_checkpoint), in the handler's own transaction: both commit, or neither does.
    pub async fn save_checkpoint_in(
        &self,
        transaction: &mut PgConnection,
        name: &str,
        value: impl Serialize,
    ) -> Result<()> {
        let text = checkpoint_text(name, value)?;
        match self.0.host.database {
            Database::Real { statements, .. } => self.save_on(transaction.into(), statements, name, &text).await,
            Database::Fake(_) => self.save_text(name, &text).await,
        }
    }

    /// Runs `work` and saves its value as the checkpoint `name`. If that exists, returns it and does not run `work`.
    ///
    /// An error saves nothing. An attempt that dies between the work and the saving leaves the work to be done again.
    ///
    /// ```
    /// # async fn upload() -> anyhow::Result<String> { Ok(String::new()) }
    /// # async fn announce(_: &str) -> anyhow::Result<()> { Ok(()) }
    /// async fn publish(context: slotwise::Context) -> anyhow::Result<()> {
    ///     let url: String = context.step("upload", upload()).await?;
    ///     context.step("announce", announce(&url)).await
    /// }
    /// ```
    pub async fn step<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        if let Some(stored) = self.checkpoint(name).await? {
            return Ok(stored);
        }
        let value = work.await?;
        let text = checkpoint_text(name, &value)?;
        self.save_text(name, &text).await?;
        Ok(value)
    }

    async fn save_text(&self, name: &str, text: &str) -> Result<()> {
        match &self.0.host.database {
            Database::Real { pool, statements } => {
                outwait_outage("save a checkpoint", || self.save_on(pool.into(), *statements, name, text)).await
            }
            Database::Fake(fake) => {
                fake.stored().checkpoints.insert(name.to_owned(), text.to_owned());
                Ok(())
            }
        }
    }

    async fn save_on(&self, executor: Executor<'_>, statements: Statements, name: &str, text: &str) -> Result<()> {
        let saved = checkpoints::save(executor, statements, self.0.host.id, self.assignment_id(), name, text).await?;
        saved.then_some(()).ok_or(Error::AssignmentLost(self.job_id()))
    }
}

fn checkpoint_text(name: &str, value: impl Serialize) -> Result<String> {
    let text = serde_json::to_string(&value).map_err(|error| {
        Error::InvalidArgument(format!("the checkpoint {name:?} cannot be written as JSON: {error}"))
    })?;
    if text.len() > MAX_CHECKPOINT_BYTES {
        let bytes = text.len();
        return Err(Error::LimitExceeded(format!("the checkpoint {name:?} has {bytes} bytes; the limit is 16 MiB")));
    }
    Ok(text)
}
