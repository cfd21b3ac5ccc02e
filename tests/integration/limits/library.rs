//! The limits that the Rust client checks itself. Each SDK has the same cases in its own tests.

use std::iter::repeat;

use serde_json::value::RawValue;
use slotwise::{Error, NewJob};

use super::Limit;
use crate::support::{Db, KIND};

pub(super) const LIST_SIZE: &str = "The size of a list";

#[tokio::test]
async fn an_endless_list_is_read_only_as_far_as_its_limit() {
    let db = Db::new().await;
    let mebibytes = Limit::of(LIST_SIZE).most >> 20;
    let jobs = Limit::of("The jobs of a list").most;
    for (bytes, naming, expected) in
        [(0, format!("{jobs} jobs"), jobs + 1), (1 << 20, format!("{mebibytes} MiB"), mebibytes)]
    {
        let mut read = 0;
        let endless = repeat(NewJob::new(KIND, "x".repeat(bytes))).inspect(|_| read += 1);
        let error = slotwise::enqueue_many(&db.pool, endless).await.unwrap_err();
        assert!(matches!(&error, Error::LimitExceeded(message) if message.contains(&naming)), "{error}");
        assert_eq!(read, expected);
    }
    assert_eq!(db.count("queued").await, 0);
}

#[tokio::test]
async fn a_payload_that_postgres_could_not_even_read_is_refused_by_name() {
    let db = Db::new().await;
    // As JSON already, since a debug build is slow to write so much.
    let payload = RawValue::from_string(format!("\"{}\"", "x".repeat(256 << 20))).unwrap();
    let error = slotwise::enqueue(&db.pool, NewJob::new(KIND, payload)).await.unwrap_err();
    assert!(matches!(&error, Error::LimitExceeded(message) if message.starts_with("payload has")), "{error}");
}
