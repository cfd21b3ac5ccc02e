//! Shares of a device: which unit a job gets, and what keeps it waiting.

use serde_json::{Value, json};

use crate::placement::{
    Reason, Restart, RunEnd,
    tests::harness::pool::{Pool, pool},
};

pub const GI: i64 = 1 << 30;

pub fn gpus(count: usize) -> Value {
    json!({"slots": 99, "devices": {"gpu": Vec::from_iter((0..count).map(|unit| unit.to_string()))}})
}

/// Units of so many Gi.
pub fn sized(sizes: &[i64]) -> Value {
    let mut worker = gpus(sizes.len());
    worker["device_memory"] = json!({"gpu": Vec::from_iter(sizes.iter().map(|size| size * GI))});
    worker
}

pub fn fraction(gpu: f64) -> Value {
    json!({"resources": {"gpu": gpu}})
}

pub fn memory(gi: i64) -> Value {
    json!({"resources": {"gpu.memory": gi * GI}})
}

pub fn with(mut spec: Value, more: Value) -> Value {
    spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    spec
}

/// Enqueues jobs and runs a round. Lists the units of each placement, as in "0 0 12".
pub fn units<const N: usize>(pool: &mut Pool, jobs: [Value; N]) -> String {
    jobs.into_iter().for_each(|job| _ = pool.enqueue(job));
    let placements = pool.round().placements.into_iter();
    Vec::from_iter(placements.map(|placed| placed.devices.get("gpu").map_or("-".into(), |it| it.concat()))).join(" ")
}

#[test]
fn a_share_takes_the_fullest_unit_with_room_and_whole_units_are_untouched() {
    let pool = &mut pool([("a", gpus(4))]);
    assert_eq!(units(pool, [0.5, 0.7, 0.25, 0.25, 2.0, 0.25, 0.1].map(fraction)), "0 1 1 0 23 0");
}

#[test]
fn thirds_and_fractions_fill_a_unit_exactly() {
    let pool = &mut pool([("a", sized(&[24, 24]))]);
    assert_eq!(units(pool, [8, 8, 8].map(memory)), "0 0 0");
    assert_eq!(units(pool, [memory(8), fraction(0.25), memory(4), fraction(0.25)]), "1 1 1 1");
    assert_eq!(units(pool, [json!({"resources": {"gpu.memory": 1}})]), "");
}

#[test]
fn of_unlike_units_the_fullest_is_that_with_the_largest_fraction_taken() {
    let pool = &mut pool([("a", sized(&[24, 80]))]);
    assert_eq!(units(pool, [60, 12, 8, 12].map(memory)), "1 1 1 0");
}

#[test]
fn each_unit_gives_both_the_fraction_and_the_memory_that_a_job_names() {
    let both = |gpu: f64, gi: i64| json!({"resources": {"gpu": gpu, "gpu.memory": gi * GI}});
    let pool = &mut pool([("a", sized(&[24, 80, 80]))]);
    assert_eq!(units(pool, [both(2.0, 40), both(0.5, 6), both(0.1, 12), fraction(0.001)]), "12 0 0");
}

#[test]
fn without_devices_or_sizes_the_same_names_are_ordinary_resources() {
    let pool = &mut pool([("a", json!({"slots": 9, "resources": {"gpu": 2}}))]);
    assert_eq!(units(pool, [1.5, 0.4, 0.2].map(fraction)), "- -");
    pool.worker("b", with(gpus(1), json!({"resources": {"gpu.memory": 10 * GI}})));
    assert_eq!(units(pool, [8, 8].map(memory)), "0 -");
}

#[test]
fn the_members_of_a_gang_share_units_and_start_together() {
    let pool = &mut pool([("a", gpus(2))]);
    let gang = |members: u32| with(fraction(0.4), json!({"gang": members}));
    assert_eq!(units(pool, [gang(5), gang(3)]), "0 0 1");
}

#[test]
fn a_reservation_for_a_whole_unit_lets_the_emptiest_drain() {
    let pool = &mut pool([("a", gpus(2))]);
    pool.configure(|settings| settings.reserve_after = 0);
    let (last, _) = (pool.run(fraction(0.5)), pool.run(fraction(0.6)));
    assert_eq!(units(pool, [1.0, 0.3, 0.3].map(fraction)), "1");
    pool.finish(last);
    assert_eq!(units(pool, []), "0");
}

#[test]
fn a_reservation_for_memory_lies_on_a_unit_that_is_large_enough() {
    let pool = &mut pool([("a", sized(&[80, 24]))]);
    pool.configure(|settings| settings.reserve_after = 0);
    pool.run(memory(60));
    assert_eq!(units(pool, [40, 16].map(memory)), "1");
}

#[test]
fn a_daemon_has_its_share_kept_between_runs() {
    let pool = &mut pool([("a", sized(&[24]))]);
    pool.daemon("warm", 1, Restart::Always, memory(8));
    assert_eq!(pool.round().daemon_starts[0].devices["gpu"], ["0"]);
    pool.finish_one("a");
    pool.sweep(RunEnd::Failed);
    assert_eq!(units(pool, [fraction(1.0), memory(8), memory(8), memory(8)]), "0 0");
}

#[test]
fn a_successor_counts_a_share_by_the_larger_of_its_fraction_and_its_memory() {
    for (successor, room) in [(24, 16), (12, 4), (48, 32)] {
        let pool = &mut pool([("a", sized(&[24]))]);
        pool.run(memory(8));
        pool.take_over("a", sized(&[successor]));
        pool.enqueue_many(40, memory(1));
        assert_eq!(pool.jobs_taken().len(), room, "on {successor}Gi");
    }
    let pool = &mut pool([("a", sized(&[24]))]);
    pool.run(memory(12));
    pool.take_over("a", gpus(1));
    assert_eq!(units(pool, [0.6, 0.5].map(fraction)), "0");
}

#[test]
fn a_successor_with_other_names_for_its_units_sets_one_aside_for_each_in_use() {
    let pool = &mut pool([("a", json!({"devices": {"gpu": ["x", "y"]}}))]);
    let old = pool.run(fraction(0.5));
    pool.take_over("a", gpus(2));
    assert_eq!(units(pool, [0.6, 0.6].map(fraction)), "0");
    pool.finish(old);
    assert_eq!(units(pool, []), "1");
}

#[test]
fn room_that_is_split_over_units_is_told_from_none() {
    let mut pool = pool([("a", sized(&[24, 24]))]);
    assert_eq!(units(&mut pool, [0.75, 0.5].map(fraction)), "0 1");
    let mut verdict = |job| {
        let job = pool.enqueue(job);
        let verdict = pool.verdict(job);
        (verdict.reason, verdict.detail.split_once("; ").unwrap().1.to_owned(), verdict.shortfall)
    };
    let split = "there is room, but split over units: those with the most free lack";
    assert_eq!(verdict(fraction(0.7)), (Reason::Busy, format!("{split} gpu 0.2"), json!({"gpu": 0.2})));
    assert_eq!(verdict(memory(18)), (Reason::Busy, format!("{split} gpu.memory 6Gi"), json!({"gpu.memory": 6 * GI})));
    assert_eq!(verdict(fraction(1.0)).1, "the closest of 1 matching worker lacks gpu 0.5");
    let gang = verdict(with(fraction(0.35), json!({"gang": 2})));
    assert_eq!(gang.1, "there is room for 1 on 1 matching worker, and for the rest, but split over units");
    let too_large = "the largest unit of gpu has 24Gi of memory".to_owned();
    assert_eq!(verdict(memory(40)), (Reason::TooLarge, too_large, json!({"gpu.memory": 16 * GI})));
}
