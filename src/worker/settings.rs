//! All that a worker is told before it starts.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::attempts::handler::Handler;
use crate::{
    Error, Result,
    store::{
        statement::Statements,
        worker::registration::{Registration, Resources},
    },
};

pub(crate) const DEFAULT_GRACE_PERIOD: Duration = Duration::from_secs(10);
/// How long a handler has to stop when the grace period of a shutdown is over, unless `kill_after` says.
const CLEAN_UP_WITHIN: Duration = Duration::from_secs(2);
/// What a shutdown may take beyond the grace period: that clean-up, aborts and the last calls to the database.
const LEAVE_WITHIN: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefetch {
    /// Registered as slots, which any job may take.
    Fixed(u32),
    /// Extra slots, as many as the database finds right.
    Auto,
}

#[derive(Clone)]
pub(super) struct Settings {
    /// Without kinds and slots, which follow from the fields below.
    pub registration: Registration,
    pub handlers: BTreeMap<String, Handler>,
    pub slots: u32,
    pub prefetch: Prefetch,
    pub poll_only: bool,
    pub grace_period: Duration,
    /// Set for commands: dropping a handler's future could not wait for its processes to end.
    pub handlers_abort_themselves: bool,
    pub usage: Option<Arc<dyn Fn() -> Resources + Send + Sync>>,
    pub force: CancellationToken,
    /// Kept until the worker runs, so that building one needs no `?`.
    pub problem: Option<String>,
}

impl Settings {
    pub(super) fn new(name: String) -> Self {
        Self {
            registration: Registration { name, pool: "default".to_owned(), ..Registration::default() },
            handlers: BTreeMap::new(),
            slots: 1,
            prefetch: Prefetch::Fixed(0),
            poll_only: false,
            grace_period: DEFAULT_GRACE_PERIOD,
            handlers_abort_themselves: false,
            usage: None,
            force: CancellationToken::new(),
            problem: None,
        }
    }

    pub(super) fn statements(&self) -> Statements {
        Statements::for_poll_only(self.poll_only)
    }

    /// From the stop of an attempt to its abort.
    pub(super) fn time_to_stop(&self) -> Duration {
        self.registration.kill_after.unwrap_or(self.grace_period)
    }

    /// The same for the stops at the end of a shutdown's grace period.
    pub(super) fn time_to_stop_at_shutdown(&self) -> Duration {
        self.registration.kill_after.unwrap_or(CLEAN_UP_WITHIN)
    }

    pub(super) fn longest_shutdown(&self) -> Duration {
        let kill_after = self.registration.kill_after.unwrap_or_default();
        self.grace_period.saturating_add(kill_after).saturating_add(LEAVE_WITHIN)
    }

    /// Checks what the database cannot see.
    pub(super) fn full_registration(&self) -> Result<Registration> {
        let refuse = |problem: &str| Err(Error::InvalidArgument(problem.to_owned()));
        if let Some(problem) = &self.problem {
            return refuse(problem);
        }
        if self.handlers.is_empty() {
            return refuse("the worker has no handler; add one with `handle`");
        }
        if self.slots == 0 {
            return refuse("slots must be at least 1");
        }
        let prefetch = if let Prefetch::Fixed(jobs) = self.prefetch { jobs } else { 0 };
        let Ok(slots) = i32::try_from(self.slots.saturating_add(prefetch)) else {
            return refuse("slots and prefetch must add up to less than 2147483648");
        };
        Ok(Registration { kinds: self.handlers.keys().cloned().collect(), slots, ..self.registration.clone() })
    }
}
