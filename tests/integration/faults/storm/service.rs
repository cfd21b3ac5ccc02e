//! A service that is rolled out all through a storm, and a client that keeps reading its endpoints.

use std::time::Duration;

use serde::Deserialize;
use slotwise::CancellationToken;
use sqlx::{PgPool, types::Json};
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep},
};

use super::journal::{Journal, Position};
use crate::support::{Db, KIND, PATIENCE, json};

const NAME: &str = "serve";
pub const REPLICAS: usize = 3;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const LOOK: &str = "
    select
        (select count(*) from slotwise.daemon_copies where daemon = $1 and state in ('starting', 'up', 'unready')),
        (select coalesce(jsonb_agg(listed), '[]') from (
            select e.job_id, e.worker, e.address,
                exists (select from slotwise.attempts a where a.job_id = e.job_id and a.outcome is null) as is_open
            from slotwise.endpoints e where e.daemon = $1
        ) listed)";

pub struct Service {
    revision: usize,
    client: JoinHandle<Vec<Look>>,
    take_last_look: CancellationToken,
}

#[derive(Clone)]
pub struct Sightings {
    pub looks: Vec<Look>,
    pub last_revision: usize,
}

/// What the views showed in one snapshot.
#[derive(Clone, Debug)]
pub struct Look {
    pub began: Position,
    pub ended: Position,
    /// Those that are not on their way out.
    pub copies: usize,
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Endpoint {
    pub job_id: i64,
    pub worker: String,
    pub address: Option<String>,
    pub is_open: bool,
}

impl Service {
    pub fn watch(db: &Db, journal: Journal) -> Self {
        let take_last_look = CancellationToken::new();
        let client = tokio::spawn(keep_looking(db.pool.clone(), journal, take_last_look.clone()));
        Self { revision: 0, client, take_last_look }
    }

    pub async fn put(&mut self, db: &Db, revision: usize) {
        self.revision = revision;
        let definition = json!({
            "name": NAME, "kind": KIND, "payload": {"serial": revision, "millis": 250, "serves": true}, "requires": "sdk",
            "replicas": REPLICAS, "wait_for_ready": true, "drain_delay": "100 ms",
        });
        db.call("put_daemon", definition).await;
    }

    /// A service that never settles is for the checker to find.
    pub async fn settle_and_stop(self, db: &Db) -> Sightings {
        let is_settled =
            format!("select status = 'settled' and ready = replicas from slotwise.daemons where name = '{NAME}'");
        let give_up_at = Instant::now() + PATIENCE;
        while db.value(&is_settled).await != true && Instant::now() < give_up_at {
            sleep(LOOK_EVERY).await;
        }
        self.take_last_look.cancel();
        let looks = self.client.await.unwrap();
        db.call("stop_daemon", json!({"name": NAME})).await;
        Sightings { looks, last_revision: self.revision }
    }
}

async fn keep_looking(pool: PgPool, journal: Journal, take_last_look: CancellationToken) -> Vec<Look> {
    let mut looks = Vec::new();
    loop {
        let (is_last, began) = (take_last_look.is_cancelled(), journal.position());
        let look = sqlx::query_as::<_, (i64, Json<Vec<Endpoint>>)>(LOOK).bind(NAME);
        match look.fetch_one(&pool).await.map_err(slotwise::Error::from) {
            Ok((copies, Json(endpoints))) => {
                looks.push(Look { began, ended: journal.position(), copies: copies as usize, endpoints });
                if is_last {
                    return looks;
                }
            }
            Err(error) => assert!(error.is_transient(), "{error}"),
        }
        take_last_look.run_until_cancelled(sleep(LOOK_EVERY)).await;
    }
}
