//! The arguments of the SQL function `enqueue`.

use std::{collections::BTreeMap, time::Duration};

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
    slots: u32,
    resources: BTreeMap<String, Quantity>,
    sticky_key: String,
    sticky_worker: String,
    sticky: Sticky,
    sticky_wait: Interval,
    max_attempts: u32,
    retry_delay: Interval,
    retry_max_delay: Interval,
    timeout: Interval,
    schedule_timeout: Interval,
    unique_key: String,
    unique_until: UniqueUntil,
    concurrency_key: String,
    concurrency_limit: u32,
    tenant: String,
    metadata: Box<RawValue>,
    depends_on: Vec<JobId>,
    gang: u32,
    gang_spread: bool,
}

/// A duration as text that Postgres reads as an interval, to the microsecond.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval(pub Duration);

impl Serialize for Interval {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}.{:06} seconds", self.0.as_secs(), self.0.subsec_micros()))
    }
}
