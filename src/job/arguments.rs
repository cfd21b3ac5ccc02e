//! The arguments of the SQL function `enqueue`.

use std::{collections::BTreeMap, fmt, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Quantity, Sticky, UniqueUntil};
use crate::JobId;

macro_rules! arguments {
    ($($name:ident: $type:ty,)*) => {
        /// Serialises to the object that `enqueue_many` takes. What is unset is left out, and gets its default in SQL.
        #[derive(Clone, Default, Serialize)]
        pub(crate) struct Arguments {
            pub kind: String,
            $(
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $name: Option<$type>,
            )*
        }

        impl Arguments {
            /// The names of the optional arguments that are set.
            pub(crate) fn given(&self) -> impl Iterator<Item = &'static str> {
                [$(self.$name.as_ref().map(|_| stringify!($name))),*].into_iter().flatten()
            }
        }
    };
}

arguments! {
    payload: Box<RawValue>,
    queue: String,
    priority: i32,
    run_at: DateTime<Utc>,
    delay: Interval,
    requires: String,
    prefers: BTreeMap<String, i32>,
    slots: i32,
    resources: BTreeMap<String, Quantity>,
    sticky_key: String,
    sticky_worker: String,
    sticky: Sticky,
    sticky_wait: Interval,
    max_attempts: i32,
    retry_delay: Interval,
    retry_max_delay: Interval,
    timeout: Interval,
    schedule_timeout: Interval,
    unique_key: String,
    unique_until: UniqueUntil,
    concurrency_key: String,
    concurrency_limit: i32,
    tenant: String,
    metadata: Box<RawValue>,
    depends_on: Vec<JobId>,
    gang: i32,
    gang_spread: bool,
}

/// The largest `u32` stands for "no limit", and so does the largest number that SQL takes.
pub(crate) fn int(count: u32) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// About 1,000 years, which is as long as the database ever waits. `Duration::MAX` would not fit an interval.
const LONGEST: Duration = Duration::from_secs(30_000_000_000);

/// A duration as text that Postgres reads as an interval, to the microsecond.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval(pub Duration);

impl fmt::Display for Interval {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let duration = self.0.min(LONGEST);
        let (seconds, micros) = (duration.as_secs(), duration.subsec_micros());
        // With hours, because PostgreSQL 14 reads no more than 68 years as seconds.
        write!(formatter, "{:02}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    }
}

impl Serialize for Interval {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
