//! Which workers are eligible, and how they score.

use serde_json::json;

use crate::placement::{
    Condition, Quantity,
    tests::harness::{pool::pool, specs},
};

fn holds(term: &str, value: Option<&str>) -> bool {
    let labels = value.map(|value| json!({"k": value}));
    let mut pool = pool([("a", json!({"labels": labels}))]);
    let spec = json!({"requires": [format!("k {term}")]});
    let directly = specs::shape(&spec).requires.holds(&pool.database.workers[0].labels);
    pool.enqueue(spec);
    assert_eq!(pool.state.plan(0, 0).placements.len(), usize::from(directly), "the index disagrees on {term}");
    directly
}

#[test]
fn equality_compares_text() {
    assert!(holds("in 4 5", Some("4")) && holds("not_in 1.1", Some("1.10")));
    assert!(!holds("in 1.1", Some("1.10")) && !holds("not_in 4 5", Some("5")));
}

#[test]
fn only_negative_terms_hold_for_a_missing_key() {
    let terms = ["in 1", "not_in 1", "gt 1", "ge 1", "lt 1", "le 1", "exists", "absent"];
    assert_eq!(terms.into_iter().filter(|term| holds(term, None)).collect::<Vec<_>>(), ["not_in 1", "absent"]);
}

#[test]
fn numbers_compare_exactly_at_any_length() {
    let ascending = ["-10", "-9.5", "-0.001", "0", "0.09", "0.1", "9", "10", "9007199254740992", "9007199254740993"];
    for pair in ascending.windows(2) {
        assert!(holds(&format!("lt {}", pair[1]), Some(pair[0])), "{pair:?}");
        assert!(!holds(&format!("le {}", pair[0]), Some(pair[1])), "{pair:?}");
    }
    for (left, right) in [("1.10", "1.1"), ("-0", "0.0"), ("+007", "7")] {
        assert!(holds(&format!("ge {left}"), Some(right)) && !holds(&format!("gt {left}"), Some(right)));
    }
}

#[test]
fn text_that_is_no_decimal_number_fails_every_comparison() {
    for value in ["", ".", "-", "1e3", "NaN", "1.2.3", "true", " 1", "--1"] {
        assert!(!holds("ge 0", Some(value)) && !holds("lt 0", Some(value)), "{value}");
    }
}

#[test]
fn a_worker_gets_only_its_kinds_and_queues() {
    let mut pool = pool([("a", json!({"slots": 5, "kinds": ["x"]})), ("b", json!({"slots": 5, "queues": ["mail"]}))]);
    pool.enqueue(json!({}));
    pool.enqueue(json!({"kind": "x"}));
    pool.enqueue(json!({"queue": "mail"}));
    assert_eq!(pool.workers_taken(), ["a", "b"]);
}

#[test]
fn a_job_that_fits_nowhere_starts_when_a_worker_is_relabelled() {
    let mut pool = pool([("a", json!({}))]);
    let job = pool.enqueue(json!({"requires": ["gpu exists"]}));
    assert!(pool.round().is_empty());
    pool.change("a", |worker| _ = worker.labels.insert("gpu".into(), "h100".into()));
    assert_eq!(pool.jobs_taken(), [job]);
}

#[test]
fn only_ready_workers_take_work() {
    for condition in [Condition::Unhealthy, Condition::Draining, Condition::Paused] {
        let mut pool = pool([("a", json!({}))]);
        pool.set_condition("a", condition);
        pool.enqueue(json!({}));
        assert!(pool.round().is_empty());
        pool.set_condition("a", Condition::Ready);
        assert_eq!(pool.workers_taken(), ["a"]);
    }
}

#[test]
fn an_overloaded_worker_runs_one_job_at_a_time() {
    let mut pool = pool([("a", json!({"slots": 4, "overloaded": true}))]);
    pool.enqueue_many(3, json!({}));
    assert_eq!(pool.workers_taken(), ["a"]);
}

#[test]
fn weights_add_up_beat_the_strategy_and_never_exclude() {
    let mut pool = pool([
        ("a", json!({"slots": 9, "labels": {"spot": "true"}})),
        ("b", json!({"labels": {"near": "true"}})),
        ("c", json!({"labels": {"ssd": "true", "warm": "true"}})),
    ]);
    pool.enqueue_many(3, json!({"prefers": {"near exists": 3, "ssd exists": 2, "warm exists": 2, "spot exists": -5}}));
    assert_eq!(pool.workers_taken(), ["c", "b", "a"]);
}

#[test]
fn priority_comes_before_age_and_a_job_without_room_is_passed_over() {
    let mut pool = pool([("a", json!({"slots": 3}))]);
    let specs = [json!({"priority": i32::MIN}), json!({}), json!({"slots": 3}), json!({"priority": i32::MAX})];
    let [low, plain, _, urgent] = specs.map(|spec| pool.enqueue(spec));
    assert_eq!(pool.jobs_taken(), [urgent, plain, low]);
}

#[test]
fn resources_are_exact_to_a_thousandth_at_any_size() {
    let mut pool = pool([("a", json!({"slots": 9, "resources": {"cpu": 0.3, "disk": "10000000000000000000001"}}))]);
    let mut fitting = pool.enqueue_many(3, json!({"resources": {"cpu": 0.1, "undeclared": 0}}));
    pool.enqueue(json!({"resources": {"cpu": 0.001}}));
    fitting.push(pool.enqueue(json!({"resources": {"disk": "10000000000000000000000"}})));
    pool.enqueue(json!({"resources": {"disk": "2"}}));
    fitting.push(pool.enqueue(json!({"resources": {"disk": "1"}})));
    assert_eq!(pool.jobs_taken(), fitting);
}

#[test]
fn a_malformed_quantity_is_refused() {
    for text in ["", "-1", "1.5", "1000000000000000000000000000000000000000000"] {
        assert!(serde_json::from_value::<Quantity>(json!(text)).is_err(), "{text}");
    }
}

#[test]
fn devices_go_out_whole_by_name_and_come_back() {
    let mut pool = pool([("a", json!({"slots": 9, "devices": {"gpu": ["z", "y", "x"]}}))]);
    for units in [1.5, 1.0, 2.0, 1.0] {
        pool.enqueue(json!({"resources": {"gpu": units}}));
    }
    let units = |plan: crate::placement::Plan| -> Vec<_> {
        plan.placements.iter().map(|placement| placement.devices["gpu"].concat()).collect()
    };
    assert_eq!(units(pool.round()), ["z", "yx"]);
    pool.release(pool.held_by("a")[1]);
    assert_eq!(units(pool.round()), ["y"]);
}

#[test]
fn a_repeated_release_returns_room_once() {
    let mut pool = pool([("a", json!({}))]);
    pool.enqueue_many(3, json!({}));
    pool.round();
    let held = pool.database.holdings[0].clone();
    pool.release(held.assignment);
    pool.state.release(held.worker, &[held.assignment, 99.into()]);
    assert_eq!(pool.workers_taken(), ["a"]);
}
