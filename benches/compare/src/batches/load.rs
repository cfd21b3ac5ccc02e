//! Enqueues no-op jobs in batches, which are named `b0`, `b1` and so on.

use anyhow::Result;

use crate::testbed::{Testbed, lists};

pub const QUEUE: &str = "bulk";

/// The jobs numbered `$1` to `$2`, of which job `$3` prints its number. Each `$4` share a batch, unless that is null.
/// If `$5`, the last of those waits for the others.
const ENQUEUE_RANGE: &str = r#"
    select count(*) from slotwise.enqueue_many((
        select ('[' || string_agg(
            '{"kind":"noop","queue":"' || $6 || '","payload":{"n":' || n || ',"print":' || (n = $3) || '}' || coalesce(
                case when $5 and n % $4 = 0 then ',"after_batch":"b' else ',"batch":"b' end || (n - 1) / $4 || '"', ''
            ) || '}', ',') || ']')::jsonb
        from generate_series($1, $2) n))"#;

#[derive(Clone, Copy)]
pub enum Grouping {
    Plain,
    Batches {
        size: i64,
    },
    /// Each batch is followed by its waiter, which counts as one of the jobs.
    Awaited {
        size: i64,
    },
}

impl Grouping {
    pub const ONE_BATCH: Self = Self::Batches { size: i64::MAX };

    /// The last job prints its number.
    pub async fn enqueue(self, testbed: &Testbed, jobs: i64) -> Result<()> {
        let (period, has_waiter) = match self {
            Self::Plain => (None, false),
            Self::Batches { size } => (Some(size), false),
            Self::Awaited { size } => (Some(size + 1), true),
        };
        for (first, last) in lists(jobs) {
            let range = sqlx::query(ENQUEUE_RANGE).bind(first).bind(last).bind(jobs);
            range.bind(period).bind(has_waiter).bind(QUEUE).execute(&testbed.pool).await?;
        }
        Ok(())
    }
}
