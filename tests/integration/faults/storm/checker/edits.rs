//! No edit was lost, and no job got back a key that it had passed on.

use std::collections::{BTreeMap, HashMap, HashSet};

use sqlx::FromRow;

use super::evidence::Evidence;
use crate::support::Db;

#[derive(Clone)]
pub struct Edits {
    /// In the order in which they were made.
    pub made: Vec<Edit>,
    /// The serial that each job's attempts were given.
    pub read: HashMap<(i64, i32), i64>,
}

#[derive(Clone, Debug, FromRow)]
pub struct Edit {
    pub job_id: i64,
    pub key: String,
    pub serial: i64,
}

impl Edits {
    pub async fn gather(db: &Db) -> Self {
        let made = sqlx::query_as("select * from edit order by place").fetch_all(&db.pool).await.unwrap();
        let read: Vec<(i64, i32, i64)> = sqlx::query_as("table edit_read").fetch_all(&db.pool).await.unwrap();
        Self { made, read: read.into_iter().map(|(job, attempt, serial)| ((job, attempt), serial)).collect() }
    }

    /// The index of an edit that changed an earlier one's job.
    pub fn first_joined(&self) -> usize {
        let mut jobs = HashSet::new();
        self.made.iter().position(|edit| !jobs.insert(edit.job_id)).expect("no edit met a waiting job")
    }
}

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let (mut violations, mut holders, mut last_edits) = (Vec::new(), HashMap::new(), BTreeMap::new());
    for edit in &evidence.edits.made {
        let changed_hands = holders.insert(&edit.key, edit.job_id) != Some(edit.job_id);
        if last_edits.insert(edit.job_id, edit).is_some() && changed_hands {
            violations.push(format!("a job regained its key: {edit:?}"));
        }
    }
    for (job, edit) in last_edits {
        let last_attempt = evidence.attempts_of(job).last();
        let read = last_attempt.and_then(|attempt| evidence.edits.read.get(&(job, attempt.number)));
        if read != Some(&edit.serial) {
            violations.push(format!("a job missed its last edit: it read {read:?} after {edit:?}"));
        }
    }
    violations
}
