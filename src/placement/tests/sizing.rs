//! How many workers a provisioner needs.

use serde_json::{Value, json};

use super::specs::shape;
use crate::placement::{Packing, WorkerTemplate};

fn template() -> WorkerTemplate {
    serde_json::from_value(json!({"kinds": ["k"], "slots": 4, "resources": {"cpu": "2000"}})).unwrap()
}

fn needed<const N: usize>(waiting: [(Value, u64); N], max_workers: u32) -> u32 {
    let (template, mut waiting) = (template(), waiting.map(|(spec, jobs)| (shape(&spec), jobs)));
    waiting.sort_by_key(|(shape, _)| template.packing_order(shape));
    let mut packing = Packing::new(&template, &[], max_workers);
    for (shape, jobs) in &waiting {
        packing.pack(shape, *jobs, 0);
    }
    packing.added()
}

#[test]
fn the_scarcest_amount_decides() {
    assert_eq!(needed([(json!({}), 10)], 100), 3);
    assert_eq!(needed([(json!({"resources": {"cpu": 1}}), 10)], 100), 5);
    assert_eq!(needed([(json!({}), u64::MAX)], 7), 7);
}

#[test]
fn small_jobs_fill_the_gaps_that_large_ones_leave() {
    assert_eq!(needed([(json!({}), 3), (json!({"slots": 3}), 3)], 100), 3);
}

#[test]
fn jobs_that_such_workers_cannot_run_count_for_nothing() {
    let unfit = [json!({"kind": "x"}), json!({"requires": ["gpu exists"]}), json!({"slots": 5})];
    assert_eq!(needed(unfit.map(|spec| (spec, 9)), 100), 0);
}

#[test]
fn gangs_count_whole_or_not_at_all() {
    let spread = json!({"gang": 3, "gang_spread": true});
    assert_eq!(needed([(spread.clone(), 4)], 100), 3);
    assert_eq!(needed([(spread, 4)], 2), 0);
    assert_eq!(needed([(json!({"gang": 12}), 2)], 5), 3);
}

#[test]
fn one_job_takes_the_workers_that_hold_all_its_members_or_none() {
    let gang = shape(&json!({"gang": 9}));
    assert_eq!([2, 3, 100].map(|max_workers| template().workers_for_one(&gang, max_workers)), [0, 3, 3]);
}
