//! A distinct type for each kind of id.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
        #[serde(transparent)]
        #[sqlx(transparent)]
        pub struct $name(pub(crate) $raw);

        impl From<$raw> for $name {
            fn from(raw: $raw) -> Self {
                Self(raw)
            }
        }

        impl From<$name> for $raw {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl FromStr for $name {
            type Err = <$raw as FromStr>::Err;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

id! {
    /// Names a job. Ids increase in the order of enqueueing.
    JobId(i64)
}

id! {
    /// Names one placement of a job, or of a gang member, on a worker.
    AssignmentId(i64)
}

id! {
    /// Names one life of a worker, from its registration until it goes offline.
    WorkerId(Uuid)
}

id! {
    /// The hash of everything about a job that placement looks at.
    ClassId(Uuid)
}

id! {
    /// Names one run of a scheduler replica.
    ReplicaId(Uuid)
}

impl ReplicaId {
    /// Shared by all single passes, for which no replica stands by.
    pub(crate) const SINGLE_PASS: Self = Self(Uuid::nil());
}
