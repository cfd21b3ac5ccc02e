//! Takes a fence out of the real product, in a storm's own database, and expects the checker to find the harm.

use fastrand::Rng;

use super::{checker, course::Storm, fault::Fault, fleet::Release, workers::WORKERS};
use crate::{faults::rig::Cluster, support::Db};

struct Fence {
    function: &'static str,
    text: &'static str,
    /// What a product without that fence would have in its place.
    unfenced: &'static str,
}

/// A report ends whichever attempt of its job is open.
const ON_REPORTS: Fence = Fence {
    function: "_close_attempts",
    text: "slotwise._held_rows(holder, assignments)",
    unfenced: "array(
        select held.ctid from slotwise.attempts named, slotwise.assignment held
        where named.assignment = any (assignments) and (held.job_id, held.member) = (named.job_id, coalesce(named.member, 0)))",
};

/// Any attempt that a job ever had may save.
const ON_CHECKPOINTS: Fence = Fence {
    function: "save_checkpoint",
    text: "held := slotwise._keep_open(worker, assignment);",
    unfenced: "select a.assignment, a.job_id into held.id, held.job_id from slotwise.attempts a where a.assignment = assignment;",
};

/// A plan commits whatever has happened since it was made.
const ON_PLANS: Fence = Fence {
    function: "_commit_round",
    text: "slotwise._plan_is_stale(pool_name, since::pg_snapshot, since_generation, planned_workers)",
    unfenced: "false",
};

impl Fence {
    async fn remove(&self, db: &Db) {
        let Self { function, text, unfenced } = self;
        let definition = db.value(format!("select pg_get_functiondef('slotwise.{function}'::regproc)")).await;
        let definition = definition.as_str().unwrap();
        assert_eq!(definition.matches(text).count(), 1, "{function} must have the fence `{text}` once: {definition}");
        db.execute(definition.replace(text, unfenced)).await;
    }

    /// The fault strikes once for each worker, and nearly every strike is enough by itself.
    async fn assert_is_missed(&self, fault: Fault, complaint: &str) {
        let cluster = Cluster::start().await;
        let db = cluster.db().await;
        self.remove(&db).await;
        let mut storm = Storm::begin(&cluster, &db, Release::Current, 50, Rng::with_seed(1)).await;
        storm.begin_new_features().await;
        storm.suffer(&[fault; WORKERS.len()]).await;

        let violations = Vec::from_iter(checker::violations(&storm.end().await));
        let due = Vec::from_iter(violations.iter().filter(|found| found.contains(complaint)));
        assert!(!due.is_empty(), "the checker missed {complaint:?}, and found {violations:#?}");
        let (function, all) = (self.function, violations.len());
        println!("without the fence in {function}: {all} violations, {} of them like: {}", due.len(), due[0]);
    }
}

#[tokio::test]
async fn each_fence_is_where_these_tests_look_for_it() {
    let db = Db::new().await;
    for fence in [ON_REPORTS, ON_CHECKPOINTS, ON_PLANS] {
        fence.remove(&db).await;
    }
}

#[tokio::test]
#[ignore = "a storm of its own, which `make soak` runs"]
async fn the_checker_fails_without_the_fence_on_reports() {
    ON_REPORTS.assert_is_missed(Fault::FreezeWorkerPastEviction, "a handler ran what it was not assigned").await;
}

#[tokio::test]
#[ignore = "a storm of its own, which `make soak` runs"]
async fn the_checker_fails_without_the_fence_on_checkpoints() {
    ON_CHECKPOINTS.assert_is_missed(Fault::FreezeWorkerPastEviction, "a stale attempt wrote a checkpoint").await;
}

#[tokio::test]
#[ignore = "a storm of its own, which `make soak` runs"]
async fn the_checker_fails_without_the_fence_on_outdated_plans() {
    ON_PLANS.assert_is_missed(Fault::DelayPlan, "the use of the concurrency key contested").await;
}
