//! Edits a few documents all through a storm, and enqueues a job for each edit with `on_conflict`.

use std::time::Duration;

use fastrand::Rng;
use sqlx::PgPool;

use super::script::job;
use crate::support::{Db, Value, eventually, json};

const TABLE: &str =
    "create table edit (place bigint generated always as identity, job_id bigint, key text, serial bigint)";

/// The receipts commit with the jobs, so they are exact also when the answer is lost.
const EDIT: &str = "
    insert into edit (job_id, key, serial)
    select id, job ->> 'unique_key', (job -> 'payload' -> 'serial')::bigint
    from rows from (slotwise.enqueue_many($1), jsonb_array_elements($1)) with ordinality as answer (id, created, job, n)
    order by n";

pub struct Editor {
    pool: PgPool,
    rng: Rng,
    made: usize,
}

impl Editor {
    pub async fn new(db: &Db, url: &str, rng: Rng) -> Self {
        db.execute(TABLE).await;
        Self { pool: slotwise::connect(url).await.unwrap(), rng, made: 0 }
    }

    /// The pauses let holders start, so that edits meet them in every state.
    pub async fn edit_for_a_while(&mut self) {
        for _ in 0..10 {
            let jobs: Value = (0..3).map(|_| self.job()).collect();
            eventually(async || {
                match sqlx::query(EDIT).bind(&jobs).execute(&self.pool).await.map_err(slotwise::Error::from) {
                    Err(error) if !error.is_transient() => panic!("{error}"),
                    outcome => outcome.is_ok(),
                }
            })
            .await;
            tokio::time::sleep(Duration::from_millis(self.rng.u64(..80))).await;
        }
    }

    fn job(&mut self) -> Value {
        let rng = &mut self.rng;
        self.made += 1;
        let script = json!({"serial": self.made, "millis": rng.u64(5..80), "failures": rng.u32(..2), "is_edit": true});
        let options = json!({
            "unique_key": format!("document-{}", rng.u32(..4)), "priority": 2, "delay": rng.choice(["0", "50 ms"]),
            "on_conflict": rng.choice(["update", "replace"]), "unique_until": rng.choice(["finished", "started"]),
            "retry_delay": "50 ms",
        });
        job(script, options)
    }
}
