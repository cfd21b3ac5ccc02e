//! The jobs of a storm.

use std::time::Duration;

use fastrand::Rng;
use sqlx::PgPool;

use super::{
    fleet::Release,
    script::job,
    setup::{CPUS, GPUS},
};
use crate::support::{Value, eventually, json, merged};

const LONGEST_LIST: usize = 40;

/// A Python worker starts a process for each new set of GPUs and shares, so only one in so many such jobs may go to one.
const GPU_JOBS_PER_PYTHON_JOB: u32 = 40;

/// A script, and the options that go with it.
type Sort = (Value, Value);

pub struct Producer {
    pool: PgPool,
    rng: Rng,
    made: usize,
    /// The id and serial of each job that the database said it had created.
    pub acknowledged: Vec<(i64, usize)>,
}

impl Producer {
    pub async fn new(url: &str, rng: Rng) -> Self {
        Self { pool: slotwise::connect(url).await.unwrap(), rng, made: 0, acknowledged: Vec::new() }
    }

    /// In lists, with pauses in which a fault may strike. One whose answer is lost is sent again, and may then exist twice.
    pub async fn enqueue(&mut self, count: usize, features: Release) {
        let total = self.acknowledged.len() + count;
        while self.acknowledged.len() < total {
            let serials = self.made..self.made + (total - self.acknowledged.len()).min(LONGEST_LIST);
            self.made = serials.end;
            let jobs: Value = serials.clone().map(|serial| self.job(serial, features)).collect();
            eventually(async || {
                let enqueue = sqlx::query_as("select id, created from slotwise.enqueue_many($1)").bind(&jobs);
                let rows: Vec<(i64, bool)> = match enqueue.fetch_all(&self.pool).await.map_err(slotwise::Error::from) {
                    Ok(rows) => rows,
                    Err(error) if error.is_transient() => return false,
                    Err(error) => panic!("{error}"),
                };
                let created = rows.into_iter().zip(serials.clone()).filter(|((_, created), _)| *created);
                self.acknowledged.extend(created.map(|((id, _), serial)| (id, serial)));
                true
            })
            .await;
            tokio::time::sleep(Duration::from_millis(self.rng.u64(..200))).await;
        }
    }

    fn job(&mut self, serial: usize, features: Release) -> Value {
        let rng = &mut self.rng;
        let recent = &self.acknowledged[self.acknowledged.len().saturating_sub(100)..];
        let (script, mut options) = match rng.u32(..100) {
            0..29 => released_sort(rng, recent),
            29..49 if features == Release::Current => new_sort(rng),
            _ => (json!({}), json!({"priority": rng.i32(0..2)})),
        };
        let needs_gpu = ["gpu", "gpu.memory"].iter().any(|name| options["resources"].get(name).is_some());
        if needs_gpu && rng.u32(..GPU_JOBS_PER_PYTHON_JOB) > 0 {
            options["requires"] = json!("sdk!=python");
        }
        job(merged(script, json!({"serial": serial})), options)
    }
}

/// One that the previous release can run.
fn released_sort(rng: &mut Rng, recent: &[(i64, usize)]) -> Sort {
    let brief = json!({"millis": rng.u64(5..40)});
    match rng.u32(..29) {
        0..3 => (json!({"millis": rng.u64(200..1000)}), json!({})),
        3..7 => (brief, json!({"slots": rng.u32(1..4), "resources": {"cpu": rng.u32(1..=CPUS)}})),
        7..10 => (brief, json!({"resources": {"gpu": rng.usize(1..=GPUS.len())}})),
        10..13 => (brief, json!({"concurrency_key": format!("key-{}", rng.u32(..3)), "concurrency_limit": 2})),
        13..15 => (brief, json!({"queue": "limited"})),
        15..17 => (json!({}), json!({"queue": "paced"})),
        17..19 => (brief, json!({"unique_key": format!("key-{}", rng.u32(..5))})),
        19..23 => {
            let parents: Vec<i64> = (0..2).filter_map(|_| rng.choice(recent)).map(|(id, _)| *id).collect();
            (json!({}), json!({"depends_on": parents}))
        }
        23 => (merged(brief, json!({"failures": rng.u32(..2)})), json!({"gang": 3, "gang_spread": rng.bool()})),
        24..28 => (json!({"failures": rng.u32(1..3)}), json!({})),
        _ => (json!({"doomed": true}), json!({})),
    }
}

/// One that needs this release, or a worker that is no command.
fn new_sort(rng: &mut Rng) -> Sort {
    let brief = json!({"millis": rng.u64(5..40)});
    // A late job finds that the lasting ones of its list have taken the room.
    let (lasting, late) = (json!({"millis": rng.u64(300..700)}), json!({"delay": rng.f64() / 3.0}));
    let stepwise = json!({"millis": rng.u64(30..150), "steps": rng.u32(3..7), "failures": rng.u32(..2)});
    let share =
        if rng.bool() { json!({"gpu": f64::from(rng.u8(1..8)) / 8.0}) } else { json!({"gpu.memory": rng.u8(1..=48)}) };
    match rng.u32(..20) {
        0 => (json!({"in_transaction": true, "millis": rng.u64(..300)}), json!({})),
        1 => (stepwise, json!({})),
        2 => (stepwise, json!({"queue": "borrower", "resources": {"gpu": 1}})),
        3..6 => (lasting, json!({"queue": "borrower", "resources": {"gpu": 1}})),
        6 => (lasting, json!({"queue": "borrower", "resources": {"gpu": 1}, "gang": 2})),
        7..9 => (brief, merged(late, json!({"queue": "owner", "resources": {"gpu": rng.u32(1..=2)}}))),
        9..11 => (lasting, json!({"queue": "capped", "tenant": format!("tenant-{}", rng.u32(..3))})),
        11 => (brief, merged(late, json!({"queue": "capped", "tenant": "tenant-0", "slots": 3, "priority": 1}))),
        12..17 => (brief, json!({"resources": share})),
        17..19 => (lasting, json!({"queue": "borrower", "resources": share})),
        _ => (brief, merged(late, json!({"queue": "owner", "resources": share}))),
    }
}
