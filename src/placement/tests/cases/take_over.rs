//! Lives that share a machine, and the devices in it.

use serde_json::{Value, json};

use crate::placement::{Holding, Plan, Restart, RunEnd, tests::harness::pool::pool};

fn machine(units: &[&str]) -> Value {
    json!({"slots": 4, "devices": {"gpu": units}})
}

fn gpu_job() -> Value {
    json!({"resources": {"gpu": 1}})
}

fn units(plan: &Plan) -> Vec<&str> {
    plan.placements.iter().map(|placed| placed.devices["gpu"][0].as_str()).collect()
}

#[test]
fn each_earlier_life_keeps_its_units_until_its_job_ends() {
    let mut pool = pool([("host", machine(&["0", "1", "2"]))]);
    for unit in ["0", "1"] {
        pool.enqueue(gpu_job());
        assert_eq!(units(&pool.round()), [unit]);
        pool.take_over("host", machine(&["0", "1", "2"]));
    }
    pool.enqueue_many(3, gpu_job());
    assert_eq!(units(&pool.round()), ["2"]);

    pool.finish_one("host");
    let plan = pool.round();
    assert_eq!(units(&plan), ["0"]);
    assert_eq!(plan.placements[0].worker, pool.database.live("host").unwrap().id);
}

#[test]
fn a_daemon_stops_on_the_earlier_life_and_its_room_waits_for_it_on_the_new_one() {
    let mut pool = pool([("host", machine(&["0"]))]);
    pool.daemon("warm", 1, Restart::Always, gpu_job());
    let earlier = pool.round().daemon_starts[0].worker;
    pool.enqueue(gpu_job());

    pool.take_over("host", machine(&["0"]));
    let plan = pool.round();
    assert_eq!((plan.stops[0].worker, plan.daemon_starts.len(), plan.placements.len()), (earlier, 0, 0));
    pool.finish_one("host");
    assert!(pool.round().is_empty());
    pool.sweep(RunEnd::Completed);
    assert_eq!(pool.round().daemon_starts[0].worker, pool.database.live("host").unwrap().id);
}

#[test]
fn a_unit_stays_in_use_when_its_next_holder_is_known_before_the_end_of_its_last() {
    let mut pool = pool([("host", machine(&["0", "1"]))]);
    pool.enqueue(gpu_job());
    pool.round();
    let last = pool.database.holdings[0].clone();
    pool.state.hold(Holding { assignment: 99.into(), job: 99.into(), ..last.clone() });
    pool.state.release(last.worker, &[last.assignment]);

    pool.enqueue(gpu_job());
    assert_eq!(units(&pool.state.plan(0, 0)), ["1"]);
}
