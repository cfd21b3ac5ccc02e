//! One worker of a fleet, as the database and the back end see it together.

use std::collections::HashMap;

use super::{Failure, Instance, Reach};
use crate::store::provision::{Enrolled, Life};

/// A worker that stays registered for so many seconds has shown that workers can start.
const TRIAL_SECONDS: f64 = 10.0;

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub record: &'a Enrolled,
    /// Missing if the back end cannot see it, or if it has gone.
    pub instance: Option<&'a Instance>,
}

#[derive(Clone, Copy)]
pub(super) enum Phase<'a> {
    /// Not registered, for so many seconds. An evicted worker that still runs is here too.
    Starting(f64),
    Working,
    /// Drained, by a provisioner or an operator.
    Leaving,
    /// The back end saw it end.
    Ended(&'a Failure),
    /// Neither the back end nor the database knows of it any more.
    Gone,
}

impl<'a> Member<'a> {
    pub(super) fn all(enrolled: &'a [Enrolled], instances: &'a [Instance]) -> Vec<Self> {
        let by_name: HashMap<_, _> = instances.iter().map(|instance| (&instance.name, instance)).collect();
        enrolled.iter().map(|record| Self { record, instance: by_name.get(&record.name).copied() }).collect()
    }

    pub(super) fn name(&self) -> &'a str {
        &self.record.name
    }

    /// Its life, while it is registered.
    pub(super) fn life(&self) -> Option<&'a Life> {
        self.record.life.as_ref().filter(|life| life.ended_ago.is_none())
    }

    pub(super) fn phase(&self, reach: Reach) -> Phase<'a> {
        if let Some(why) = self.instance.and_then(|instance| instance.ending.as_ref()) {
            return Phase::Ended(why);
        }
        let ended_ago = self.record.life.as_ref().and_then(|life| life.ended_ago);
        match self.life() {
            None if self.instance.is_none() && (ended_ago.is_some() || reach == Reach::Fleet) => Phase::Gone,
            _ if self.record.drained => Phase::Leaving,
            Some(_) => Phase::Working,
            None => Phase::Starting(ended_ago.unwrap_or(self.record.enrolled_ago)),
        }
    }

    pub(super) fn has_lasted(&self) -> bool {
        let life = self.record.life.as_ref();
        life.is_some_and(|life| life.registered_ago - life.ended_ago.unwrap_or(0.0) >= TRIAL_SECONDS)
    }
}
