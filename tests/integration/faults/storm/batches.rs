//! The batches of a storm: crawls, each with a waiter for every `run_if`.

use fastrand::Rng;
use sqlx::PgPool;

use super::script::job;
use crate::support::{Value, eventually, json, merged};

pub struct BatchProducer {
    pool: PgPool,
    rng: Rng,
    sent: usize,
    stored: usize,
    /// The id of each job that the database said it had created, and the serial that all jobs of its batch share.
    pub acknowledged: Vec<(i64, usize)>,
}

impl BatchProducer {
    pub async fn new(url: &str, rng: Rng) -> Self {
        Self { pool: slotwise::connect(url).await.unwrap(), rng, sent: 0, stored: 0, acknowledged: Vec::new() }
    }

    /// A list whose answer is lost is followed by one of another name, so that no batch ends twice.
    pub async fn enqueue_one(&mut self) {
        let mut rng = self.rng.fork();
        eventually(async || {
            self.sent += 1;
            let jobs = crawl(self.sent, self.stored % 3 == 2, &mut rng);
            let enqueue = sqlx::query_scalar("select id from slotwise.enqueue_many($1)").bind(jobs);
            let ids: Vec<i64> = match enqueue.fetch_all(&self.pool).await.map_err(slotwise::Error::from) {
                Ok(ids) => ids,
                Err(error) if error.is_transient() => return false,
                Err(error) => panic!("{error}"),
            };
            self.acknowledged.extend(ids.into_iter().map(|id| (id, self.sent)));
            true
        })
        .await;
        self.stored += 1;
    }
}

fn crawl(serial: usize, is_doomed: bool, rng: &mut Rng) -> Value {
    let name = format!("crawl-{serial}");
    let mut scripts = vec![
        json!({"millis": rng.u64(5..150), "in_transaction": true, "discovers": rng.u32(1..5)}),
        json!({"failures": rng.u32(..3)}),
        json!({"millis": rng.u64(..300), "doomed": is_doomed}),
    ];
    scripts.resize(rng.usize(3..8), json!({}));
    let members = scripts.into_iter().map(|script| (script, json!({"batch": name})));
    let waiters =
        ["completed", "ended", "failed"].map(|when| (json!({}), json!({"after_batch": name, "run_if": when})));

    let to_job = |(script, options)| job(merged(script, json!({"serial": serial})), options);
    let mut jobs = Vec::from_iter(members.chain(waiters).map(to_job));
    rng.shuffle(&mut jobs);
    jobs.into()
}
