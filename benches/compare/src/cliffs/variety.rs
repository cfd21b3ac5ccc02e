//! Enqueues jobs that differ in something that placement looks at.

use std::fmt;

use anyhow::Result;

use crate::testbed::{Testbed, lists};

/// The jobs numbered `$1` to `$2`, of which job `$3` prints its number. In the options `$6`, `#` is a job's number
/// modulo `$7`, plus one.
const ENQUEUE_RANGE: &str = r#"
    select min(id) from slotwise.enqueue_many((
        select ('[' || string_agg(
            '{"kind":"' || $4 || '","queue":"' || $5 || '","payload":{"n":' || n || ',"print":' || (n = $3) || '}'
                || replace($6, '#', (n % $7 + 1)::text) || '}', ',') || ']')::jsonb
        from generate_series($1, $2) n))"#;

#[derive(Clone, Copy)]
pub enum Variety {
    None,
    Tenants(i64),
    OwnKey,
    OwnPriority,
    OwnTenant,
    OwnAmount,
}

impl Variety {
    /// Returns the id of the first job of the last list. The last job prints its number.
    pub async fn enqueue(self, testbed: &Testbed, kind: &str, jobs: i64) -> Result<Option<i64>> {
        let (options, period) = match self {
            Self::None => ("", 1),
            Self::Tenants(tenants) => (r#","tenant":"t#""#, tenants),
            Self::OwnKey => (r#","concurrency_key":"k#""#, jobs),
            Self::OwnPriority => (r#","priority":#"#, jobs),
            Self::OwnTenant => (r#","tenant":"t#""#, jobs),
            Self::OwnAmount => (r##","resources":{"memory":"#Ki"}"##, jobs),
        };
        let mut id = None;
        for (first, last) in lists(jobs) {
            let range = sqlx::query_scalar(ENQUEUE_RANGE).bind(first).bind(last).bind(jobs);
            id = range.bind(kind).bind("bulk").bind(options).bind(period).fetch_one(&testbed.pool).await?;
        }
        testbed.execute("analyze").await?;
        Ok(id)
    }
}

impl fmt::Display for Variety {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(formatter, "all alike"),
            Self::Tenants(tenants) => write!(formatter, "of {tenants} tenants"),
            Self::OwnKey => write!(formatter, "with a concurrency key each"),
            Self::OwnPriority => write!(formatter, "with a priority each"),
            Self::OwnTenant => write!(formatter, "with a tenant each"),
            Self::OwnAmount => write!(formatter, "with an amount of memory each"),
        }
    }
}
