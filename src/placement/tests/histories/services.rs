//! Histories in which daemons have replicas, say when they are ready, and are rolled out and back.

use proptest::{
    collection::vec,
    option::weighted,
    prelude::*,
    sample::{Index, select},
};
use serde_json::Value;

use super::{
    config,
    events::{Event, History, replay},
    generate::{NAMES, any_event, register, shape},
    leaves_no_job_without_a_reason, shares,
};
use crate::placement::{
    Condition, DaemonReason, Plan, Restart, SECOND,
    tests::{
        harness::pool::Pool,
        invariants::daemons::{finished, running},
        reference,
    },
};

#[derive(Clone, Debug)]
pub enum Change {
    /// One of a few definitions, so that earlier ones come back.
    Define(&'static str, usize, Option<u32>),
    SayReady(Index, bool),
    /// The copies that were told to stop end, and the others are ready.
    Comply,
    DrainDelay(i64),
}

impl Change {
    pub fn apply(self, shapes: &[Value], pool: &mut Pool) {
        match self {
            Self::Define(name, version, replicas) => {
                let mut shape = shapes[version % shapes.len()].clone();
                (shape["gang"], shape["gang_within"]) = (Value::Null, Value::Null);
                let restart = [Restart::Always, Restart::Always, Restart::OnFailure, Restart::Never][version / 3];
                pool.daemon(name, 1_000 + version as i64, restart, shape);
                pool.change_daemon(name, |it| {
                    (it.replicas, it.wait_for_ready) = (replicas, !version.is_multiple_of(4))
                });
            }
            Self::SayReady(index, ready) => {
                let copies = Vec::from_iter(pool.database.holdings.iter().filter(|held| held.daemon.is_some()));
                if !copies.is_empty() {
                    pool.set_ready(index.get(&copies).assignment, ready);
                }
            }
            Self::Comply => pool.comply(),
            Self::DrainDelay(delay) => pool.database.drain_delay = delay,
        }
    }
}

fn service_history() -> impl Strategy<Value = History> {
    let change = prop_oneof![
        3 => (select(&["d", "d", "e"]), 0..12_usize, weighted(0.75, 0..5_u32))
            .prop_map(|(name, version, replicas)| Change::Define(name, version, replicas)),
        3 => (any::<Index>(), prop::bool::weighted(0.6)).prop_map(|(copy, ready)| Change::SayReady(copy, ready)),
        7 => Just(Change::Comply),
        1 => select(&[0, 2 * SECOND]).prop_map(Change::DrainDelay),
    ];
    let condition = select(&[Condition::Draining, Condition::Paused, Condition::Ready]);
    let event = prop_oneof![
        14 => change.prop_map(Event::Service),
        1 => (select(NAMES), condition).prop_map(|(name, to)| Event::Become(name, to, false)),
        1 => any::<Index>().prop_map(Event::TellToStop),
        2 => Just(Event::Pass(3 * SECOND)),
        14 => Just(Event::Round),
        20 => any_event(&["default"], &["t"], false),
    ];
    (vec(shape(), 1..5), vec(register(), 1..12), vec(event, 0..160))
        .prop_map(|(shapes, fleet, events)| (shapes, [fleet, events].concat()))
}

fn agrees_on_daemons(pool: &mut Pool) {
    let decisions = |mut plan: Plan| {
        plan.stops.retain(|stop| stop.preempted_by.is_none());
        plan.stops.sort_by_key(|stop| stop.assignment);
        plan.daemon_starts.sort_by_key(|start| (start.daemon.clone(), start.worker));
        (plan.daemon_starts, plan.stops)
    };
    let expected = reference::daemons::plan(&pool.database, pool.seed());
    assert_eq!(decisions(pool.round()), decisions(expected));
}

/// Once workers are well, jobs end and copies behave, only a lack of workers or of restarts leaves anything undone.
fn roll_outs_end(mut pool: Pool) {
    for life in pool.database.workers.clone() {
        if life.taken_over {
            pool.end_life(life.id);
        } else if life.holds_name() && life.condition != Condition::Draining {
            pool.change(&life.name, |it| (it.condition, it.overloaded) = (Condition::Ready, false));
        }
    }
    pool.database.queued.clone().into_keys().for_each(|job| pool.cancel(job));
    pool.database.preempted.clear();
    for held in pool.database.holdings.clone() {
        if held.daemon.is_none() || !pool.database.worker(held.worker).holds_name() {
            pool.release(held.assignment);
        }
    }
    let mut quiet = 0;
    let is_at_rest = |_| {
        pool.comply();
        pool.pass(300 * SECOND);
        quiet = if pool.round().is_empty() { quiet + 1 } else { 0 };
        quiet == 2
    };
    assert!((0..200).any(is_at_rest), "a roll-out goes on");
    for (name, status) in pool.state.daemon_statuses() {
        let daemon = pool.database.settings.daemons.iter().find(|daemon| daemon.name == name).unwrap();
        let copies = running(daemon, &pool.database);
        match status.reason {
            None => {
                assert!(
                    copies.iter().all(|copy| copy.is_up && copy.belongs && !copy.is_outdated),
                    "{name} is not done"
                );
                let wanted = status.wanted as usize;
                assert!(copies.len() <= wanted && copies.len() + finished(daemon, &pool.database) >= wanted);
            }
            Some(DaemonReason::Failing) => assert_ne!(daemon.restart, Restart::Always),
            Some(_) => assert!(status.stalled, "{name} waits for nothing: {status:?}"),
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn services_are_planned_as_the_reference_plans_them_and_roll_outs_end(history in service_history()) {
        roll_outs_end(replay(history, agrees_on_daemons));
    }

    #[test]
    fn services_share_units(history in shares::with_shares(service_history())) {
        roll_outs_end(replay(history, agrees_on_daemons));
    }

    #[test]
    fn beside_services_every_job_has_a_reason(history in service_history()) {
        replay(history, leaves_no_job_without_a_reason);
    }
}
