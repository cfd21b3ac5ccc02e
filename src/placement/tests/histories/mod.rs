//! What must hold in any generated history. `PROPTEST_CASES` runs more of them, and `PROPTEST_RNG_SEED` others.

mod events;
mod generate;
mod services;
mod shares;

use proptest::{prelude::*, test_runner::RngSeed};

use self::{
    events::replay,
    generate::{QUEUES, TEAMS, contended_history, history},
};
use super::{
    harness::pool::Pool,
    reference::{Decisions, Reference},
};
use crate::placement::{Plan, SECOND};

fn agrees_with_the_reference() -> impl FnMut(&mut Pool) {
    let mut reference = Reference::default();
    move |pool| {
        let expected = reference.plan(&pool.database, pool.seed());
        let Plan { placements, stops, .. } = pool.round();
        let placements = placements.iter().map(|placed| (placed.job, placed.worker, placed.devices.clone())).collect();
        assert_eq!(Decisions { placements, stops }, expected);
    }
}

/// With no arrivals and no completions, while victims give way all at once or one by one, and time passes.
fn preemption_ends(mut pool: Pool, at_once: bool) {
    pool.lock_holders(false);
    let is_at_rest = |_| {
        pool.pass(3 * SECOND);
        let plan = pool.round_alone();
        let stopping = pool.database.holdings.iter().find(|held| held.stopping).map(|held| held.assignment);
        match stopping {
            Some(assignment) if !at_once => pool.release(assignment),
            _ => pool.give_way(),
        }
        plan.is_empty() && stopping.is_none()
    };
    assert!((0..300).any(is_at_rest), "preemption goes on");
    assert!(pool.database.held_rooms().is_empty(), "room is held with nobody left to wait for");
}

/// Runs rounds until nothing changes. Then every job that is left must have a reason to wait.
fn leaves_no_job_without_a_reason(pool: &mut Pool) {
    assert!((0..20).any(|_| pool.round_alone().is_empty()), "the rounds do not come to rest");
    let fresh = pool.restarted().plan(pool.database.now, 0);
    assert!(fresh.is_empty(), "a new scheduler finds more to do: {fresh:?}");
    let verdicts = pool.verdicts();
    for (job, queued) in &pool.database.queued {
        assert!(verdicts.iter().any(|(class, _)| *class == queued.class), "{job} waits for no reason");
    }
}

fn config() -> ProptestConfig {
    let (given, is_set) = (ProptestConfig::default(), |name| std::env::var_os(name).is_some());
    ProptestConfig {
        cases: if is_set("PROPTEST_CASES") { given.cases } else { 48 },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { given.rng_seed } else { RngSeed::Fixed(7) },
        failure_persistence: None,
        ..given
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn several_queues_are_planned_as_the_reference_plans_them(history in history(QUEUES, &["t"], false)) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn several_tenants_are_planned_as_the_reference_plans_them(
        history in history(&["default"], &["t", "u", "v"], false)
    ) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn a_new_scheduler_plans_daemons_as_a_long_lived_one_does(history in history(&["default"], &["t"], true)) {
        replay(history, |pool| _ = pool.round());
    }

    #[test]
    fn rounds_keep_the_invariants_and_leave_no_job_without_a_reason(history in history(QUEUES, &["t", "u"], true)) {
        replay(history, leaves_no_job_without_a_reason);
    }

    #[test]
    fn queues_share_a_fleet_as_the_reference_has_them(history in contended_history(TEAMS, &["t"], false)) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn tenants_share_a_queue_as_the_reference_has_them(history in contended_history(&["default"], &["t", "u", "v"], false)) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn a_new_scheduler_preempts_beside_daemons_as_a_long_lived_one_does(history in contended_history(TEAMS, &["t"], true)) {
        replay(history, |pool| _ = pool.round());
    }

    #[test]
    fn in_a_shared_fleet_every_job_has_a_reason_and_preemption_ends(
        history in contended_history(TEAMS, &["t", "u"], true), at_once in any::<bool>()
    ) {
        preemption_ends(replay(history, leaves_no_job_without_a_reason), at_once);
    }
}
