//! What a back end does.

use std::fmt::Display;

use async_trait::async_trait;

/// Starts, lists and stops workers. A [`Reconciler`](super::Reconciler) decides when.
///
/// Implement it under `#[async_trait::async_trait]`. A call is dropped after a minute, as a transient failure.
#[async_trait]
pub trait Provisioner: Send {
    /// Which workers [`list`](Self::list) shows.
    fn reach(&self) -> Reach;

    /// Starts a worker that will register as `name`, without waiting for it.
    ///
    /// The name is new, and is `fleet` with a suffix. Both are valid DNS labels.
    async fn start(&mut self, fleet: &str, name: &str) -> Result<(), Failure>;

    /// The workers of the fleet, each from the return of its `start` until it has ended and been stopped by force.
    /// One that has ended may also just be left out.
    async fn list(&mut self, fleet: &str) -> Result<Vec<Instance>, Failure>;

    /// Stops a worker, without waiting for it. A name that is unknown or already stopping is no failure.
    async fn stop(&mut self, name: &str, how: Stop) -> Result<(), Failure>;
}

/// Which workers a [`Provisioner`] can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// Those that this copy started. They are stopped when it shuts down.
    Own,
    /// All of the fleet, whichever copy started them. They outlive the reconciler.
    Fleet,
    /// None. Only their registrations tell of them.
    Nothing,
}

/// How a worker is stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// As by SIGTERM: it finishes what it can, and deregisters.
    Graceful,
    /// At once, and remove what is left of it.
    Forced,
}

/// Why a call or a worker failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    cause: String,
    pub(super) is_permanent: bool,
}

impl Failure {
    /// A failure that may pass. The reconciler backs off and tries again.
    pub fn transient(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), is_permanent: false }
    }

    /// A failure that someone has to mend. The reconciler returns it as
    /// [`Error::CannotProvision`](crate::Error::CannotProvision).
    pub fn permanent(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), is_permanent: true }
    }
}

/// A worker as its back end sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub(super) name: String,
    pub(super) ending: Option<Failure>,
    pub(super) holdup: Option<String>,
}

impl Instance {
    /// A worker that is starting, running or stopping.
    pub fn alive(name: impl Into<String>) -> Self {
        Self { name: name.into(), ending: None, holdup: None }
    }

    /// A worker whose start is held up. The reason is logged if it does not register in time.
    pub fn held_up(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { holdup: Some(reason.into()), ..Self::alive(name) }
    }

    /// A worker that will not run again. `why` counts only if it had not been told to stop.
    pub fn ended(name: impl Into<String>, why: Failure) -> Self {
        Self { ending: Some(why), ..Self::alive(name) }
    }
}
