//! No edit was lost, and no job got back a key that it had passed on.

use std::collections::{BTreeMap, HashMap};

use sqlx::FromRow;

use super::evidence::Evidence;

#[derive(Clone, Debug, FromRow)]
pub struct Edit {
    pub job_id: i64,
    pub key: String,
    pub serial: i64,
}

pub(super) fn check(evidence: &Evidence) -> Vec<String> {
    let (mut violations, mut holders, mut last_edits) = (Vec::new(), HashMap::new(), BTreeMap::new());
    for edit in &evidence.edits {
        let changed_hands = holders.insert(&edit.key, edit.job_id) != Some(edit.job_id);
        if last_edits.insert(edit.job_id, edit).is_some() && changed_hands {
            violations.push(format!("a job regained its key: {edit:?}"));
        }
    }
    let given: HashMap<_, _> = evidence
        .runs
        .iter()
        .filter(|run| last_edits.contains_key(&run.key.0))
        .map(|run| (run.key, run.serial as i64))
        .collect();
    for (job, edit) in last_edits {
        let last_attempt = evidence.attempts_of(job).last();
        let read = last_attempt.and_then(|attempt| given.get(&attempt.key()));
        if read != Some(&edit.serial) {
            violations.push(format!("a job missed its last edit: it read {read:?} after {edit:?}"));
        }
    }
    violations
}
