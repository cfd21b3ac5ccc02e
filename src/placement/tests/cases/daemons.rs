//! Starting, restarting, stopping and replacing daemons.

use serde_json::json;

use crate::placement::{
    Condition, Restart, RunEnd, SECOND,
    tests::harness::pool::{Pool, pool},
};

/// Runs a round, and returns its starts as `+worker` and its stops as `-worker`.
pub fn actions(pool: &mut Pool) -> String {
    let plan = pool.round();
    let name = |worker| &pool.database.worker(worker).name;
    let stopped =
        pool.database.holdings.iter().filter(|held| plan.stops.iter().any(|stop| stop.assignment == held.assignment));
    let starts = plan.daemon_starts.iter().map(|start| format!("+{}", name(start.worker)));
    starts.chain(stopped.map(|held| format!("-{}", name(held.worker)))).collect()
}

pub fn end(pool: &mut Pool, worker: &str, end: RunEnd) {
    pool.finish_all(worker);
    pool.sweep(end);
}

fn running_on<const N: usize>(names: [&str; N], restart: Restart) -> Pool {
    let mut pool = pool(names.map(|name| (name, json!({}))));
    pool.daemon("d", 1, restart, json!({}));
    assert_eq!(pool.round().daemon_starts.len(), N);
    pool
}

#[test]
fn a_daemon_follows_the_fleet() {
    let gpu = json!({"labels": {"gpu": "1"}});
    let mut pool = pool([("a", gpu.clone()), ("plain", json!({}))]);
    pool.daemon("d", 1, Restart::Always, json!({"requires": ["gpu exists"]}));
    assert_eq!(actions(&mut pool), "+a");
    pool.worker("b", gpu);
    pool.change("a", |worker| worker.labels.clear());
    assert_eq!(actions(&mut pool), "+b-a");
    assert_eq!(actions(&mut pool), "");
    pool.configure(|settings| settings.daemons.clear());
    assert_eq!(actions(&mut pool), "-b");
}

#[test]
fn draining_stops_a_daemon_and_ill_health_does_not() {
    let mut pool = running_on(["a", "b"], Restart::Always);
    pool.set_condition("a", Condition::Draining);
    pool.set_condition("b", Condition::Unhealthy);
    assert_eq!(actions(&mut pool), "-a");
    end(&mut pool, "a", RunEnd::Stopped);
    pool.set_condition("a", Condition::Ready);
    assert_eq!(actions(&mut pool), "+a");
}

#[test]
fn each_policy_restarts_after_its_own_ends() {
    let restarts = |restart| {
        [RunEnd::Completed, RunEnd::Failed, RunEnd::Lost].map(|how| {
            let mut pool = running_on(["a"], restart);
            end(&mut pool, "a", how);
            pool.worker("a", json!({}));
            pool.pass(SECOND);
            actions(&mut pool) == "+a"
        })
    };
    assert_eq!(restarts(Restart::Always), [true, true, true]);
    assert_eq!(restarts(Restart::OnFailure), [false, true, true]);
    assert_eq!(restarts(Restart::Never), [false, false, false]);
}

#[test]
fn back_off_doubles_to_five_minutes_and_the_room_is_kept_meanwhile() {
    let mut pool = running_on(["a"], Restart::Always);
    pool.enqueue(json!({"priority": 9}));
    for seconds in [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300] {
        pool.finish_all("a");
        assert!(pool.round().is_empty(), "the room is kept before the end is recorded");
        pool.sweep(RunEnd::Failed);
        pool.pass(seconds * SECOND - 1);
        let plan = pool.round();
        assert!(plan.is_empty() && plan.revisit_at == Some(pool.database.now + 1));
        pool.pass(1);
        assert_eq!(actions(&mut pool), "+a");
    }
}

#[test]
fn a_daemon_gathers_room_ahead_of_queued_jobs_unless_it_could_never_fit() {
    let mut pool = pool([("a", json!({"slots": 2})), ("small", json!({}))]);
    pool.enqueue_many(9, json!({}));
    pool.round();
    pool.daemon("d", 1, Restart::Always, json!({"slots": 2}));
    pool.finish_one("a");
    pool.finish_one("small");
    assert_eq!(pool.workers_taken(), ["small"]);
    pool.finish_one("a");
    assert_eq!(actions(&mut pool), "+a");
}

#[test]
fn a_refused_start_is_proposed_again() {
    let mut pool = pool([("a", json!({"devices": {"gpu": ["7"]}}))]);
    pool.daemon("d", 1, Restart::Never, json!({"resources": {"gpu": 1}}));
    let refused = pool.state.plan(0, 0);
    assert_eq!(refused.daemon_starts[0].devices["gpu"], ["7"]);
    assert_eq!(pool.round(), refused);
}

#[test]
fn a_new_revision_rolls_out_one_worker_at_a_time() {
    let mut pool = running_on(["a", "b", "c"], Restart::Always);
    pool.daemon("d", 2, Restart::Always, json!({}));
    for name in ["a", "b", "c"] {
        assert_eq!(actions(&mut pool), format!("-{name}"));
        assert_eq!(actions(&mut pool), "");
        end(&mut pool, name, RunEnd::Stopped);
        assert_eq!(actions(&mut pool), format!("+{name}"));
        assert_eq!(actions(&mut pool), "");
        pool.pass(3 * SECOND);
    }
    assert_eq!(actions(&mut pool), "");
}

#[test]
fn a_roll_out_halts_while_the_new_revision_keeps_failing() {
    let mut pool = running_on(["a", "b"], Restart::Always);
    pool.daemon("d", 2, Restart::Always, json!({}));
    assert_eq!(actions(&mut pool), "-a");
    for _ in 0..5 {
        end(&mut pool, "a", RunEnd::Failed);
        pool.pass(100 * SECOND);
        assert_eq!(actions(&mut pool), "+a");
    }
    pool.pass(3 * SECOND);
    assert_eq!(actions(&mut pool), "-b");
}
