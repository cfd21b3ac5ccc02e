//! Counts and durations, as the arguments of SQL functions.

use std::{fmt, time::Duration};

use serde::{Serialize, Serializer};
use sqlx::{
    Encode, Postgres, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgTypeInfo, types::PgInterval},
};

/// The largest `u32` stands for "no limit", and so does the largest number that SQL takes.
pub(crate) fn int(count: u32) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// About 1,000 years, which is as long as the database ever waits. `Duration::MAX` would not fit an interval.
const LONGEST: Duration = Duration::from_secs(30_000_000_000);

/// A duration as an interval, to the microsecond. In JSON it is text that Postgres reads as one.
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

impl Type<Postgres> for Interval {
    fn type_info() -> PgTypeInfo {
        PgInterval::type_info()
    }
}

impl Encode<'_, Postgres> for Interval {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        PgInterval { months: 0, days: 0, microseconds: self.0.min(LONGEST).as_micros().try_into()? }.encode(buffer)
    }
}
