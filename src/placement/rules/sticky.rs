//! Stickiness: whether a job waits for its home.

use crate::placement::{ClassSpec, Micros, Name, fleet::WorkerKey};

/// How the jobs of a class stick to a worker.
#[derive(Debug)]
pub struct Stickiness {
    pub(super) anchor: Anchor,
    pub hard: bool,
    wait: Micros,
}

#[derive(Debug)]
pub(super) enum Anchor {
    Key(Name),
    Worker(Name),
}

/// A job's home as it stands now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The job has none, or none yet.
    Anywhere,
    Eligible(WorkerKey),
    /// It lacks only room.
    Full(WorkerKey),
    Unfit(Unfit),
}

/// What a home lacks besides room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    Offline,
    Mismatched,
    TooSmall,
    NotReady,
}

impl Stickiness {
    pub fn of(spec: &ClassSpec) -> Option<Self> {
        let worker = spec.sticky_worker.as_deref().map(|name| Anchor::Worker(name.into()));
        let anchor = worker.or_else(|| spec.sticky_key.as_deref().map(|key| Anchor::Key(key.into())))?;
        Some(Self { anchor, hard: spec.sticky_hard, wait: spec.sticky_wait })
    }

    pub fn key(&self) -> Option<&Name> {
        match &self.anchor {
            Anchor::Key(key) => Some(key),
            Anchor::Worker(_) => None,
        }
    }

    /// When a job gives up on a home that lacks only room, if ever.
    pub fn gives_up_at(&self, ready_at: Micros) -> Option<Micros> {
        (!self.hard).then(|| ready_at.saturating_add(self.wait))
    }

    /// Whether a job waits for its home, and may go nowhere else.
    pub fn waits(&self, home: Home, ready_at: Micros, now: Micros) -> bool {
        match home {
            Home::Anywhere | Home::Eligible(_) => false,
            Home::Full(_) => self.gives_up_at(ready_at).is_none_or(|end| self.wait > 0 && now < end),
            Home::Unfit(_) => self.hard,
        }
    }
}
