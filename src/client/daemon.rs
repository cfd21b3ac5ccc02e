//! Defines and stops daemons.

use sqlx::types::Json;

use super::Client;
use crate::{
    Error, NewJob, Result,
    job::{Arguments, words::words},
    store::client::calls,
};

words! {
    /// When a daemon's job starts again on a worker where it ended.
    Restart {
        /// However it ended.
        Always = "always",
        /// Unless it completed.
        OnFailure = "on_failure",
        /// Never: it runs once for each worker name.
        Never = "never",
    }
}

/// A job to keep running on every worker that matches it, present or future.
///
/// ```
/// use slotwise::{NewDaemon, NewJob, Restart};
///
/// let warmer = NewDaemon::new("warmer", NewJob::new("warm_cache", ()).requires("gpu")).restart(Restart::OnFailure);
/// ```
#[derive(Clone, Debug)]
#[must_use = "a daemon does nothing until it is passed to `Client::put_daemon`"]
pub struct NewDaemon {
    name: String,
    job: NewJob,
    restart: Restart,
}

impl NewDaemon {
    /// Of its options, `job` may set `queue`, `requires`, `slots` and `resource`.
    pub fn new(name: impl Into<String>, job: impl Into<NewJob>) -> Self {
        Self { name: name.into(), job: job.into(), restart: Restart::Always }
    }

    /// The default is [`Restart::Always`].
    pub fn restart(self, restart: Restart) -> Self {
        Self { restart, ..self }
    }
}

impl Client {
    /// Creates a daemon, or replaces the one of its name worker by worker.
    pub async fn put_daemon(&self, daemon: NewDaemon) -> Result<()> {
        let job = daemon.job.into_arguments()?;
        refuse_other_options(&job)?;
        self.execute(calls::put_daemon(&daemon.name, Json(&job), daemon.restart.as_str())).await
    }

    /// Stops a daemon on every worker, and removes it.
    pub async fn stop_daemon(&self, name: &str) -> Result<()> {
        self.execute(calls::stop_daemon(name)).await
    }
}

fn refuse_other_options(job: &Arguments) -> Result<()> {
    const TAKEN: [&str; 5] = ["payload", "queue", "requires", "slots", "resources"];
    match job.given().find(|option| !TAKEN.contains(option)) {
        None => Ok(()),
        Some(option) => {
            Err(Error::InvalidArgument(format!("a daemon's job cannot set {option}, only {}", TAKEN.join(", "))))
        }
    }
}
