//! How each strategy breaks ties.

use serde_json::json;

use crate::placement::tests::harness::pool::{Pool, pool};

fn fleet(strategy: &str) -> Pool {
    let mut pool = pool([
        ("b", json!({"slots": 4, "resources": {"cpu": 4, "memory": 2}})),
        ("a", json!({"slots": 3, "resources": {"cpu": 4, "memory": 1}})),
        ("C", json!({"slots": 2, "resources": {"cpu": 6}})),
    ]);
    pool.queue("default", json!({"strategy": strategy}));
    pool
}

#[test]
fn each_strategy_is_judged_afresh_and_then_names_decide_in_byte_order() {
    for (strategy, expected) in [
        ("most_free_slots", "babCa"),
        ("pack", "CCaaa"),
        ("least_loaded", "CabCa"),
        ("most_available", "CCbab"),
        ("round_robin", "CabCa"),
        ("least_recently_used", "CabCa"),
        ("most_recently_used", "CCaaa"),
    ] {
        let mut pool = fleet(strategy);
        pool.enqueue_many(5, json!({"resources": {"cpu": 1}}));
        assert_eq!(pool.workers_taken().concat(), expected, "{strategy}");
    }
}

#[test]
fn cursors_and_recency_outlast_rounds_and_finished_jobs() {
    for (strategy, expected) in
        [("round_robin", "abCa"), ("least_recently_used", "aCba"), ("most_recently_used", "aaaa")]
    {
        let mut pool = fleet(strategy);
        let mut taken = String::new();
        for home in [Some("a"), None, None, None] {
            pool.enqueue(json!({"sticky_worker": home}));
            let worker = pool.workers_taken().concat();
            pool.finish_all(&worker);
            taken += &worker;
        }
        assert_eq!(taken, expected, "{strategy}");
    }
}

#[test]
fn an_assignment_that_is_heard_of_only_as_it_ends_counts_as_a_use() {
    let mut pool = fleet("most_recently_used");
    pool.state.release(pool.database.live("b").unwrap().id, &[1.into()]);
    pool.enqueue(json!({}));
    assert_eq!(pool.round_alone().placements[0].worker, pool.database.live("b").unwrap().id);
}

#[test]
fn only_round_robin_leaves_a_note_and_only_while_it_is_used() {
    let mut pool = fleet("round_robin");
    pool.enqueue(json!({}));
    assert_eq!(pool.round().notes.len(), 1);
    pool.queue("default", json!({}));
    pool.enqueue_many(3, json!({}));
    pool.round();
    assert!(pool.database.notes.is_empty());
}

#[test]
fn random_draws_evenly_among_the_best_scores() {
    let near = |slots| json!({"slots": slots, "labels": {"near": "true"}});
    let mut pool = pool([("a", near(1)), ("b", json!({})), ("c", near(50)), ("d", near(2))]);
    pool.queue("default", json!({"strategy": "random"}));
    pool.enqueue(json!({"prefers": {"near exists": 1}}));
    let classes: Vec<_> = (0..3000).map(|seed| pool.state.plan(0, seed).placements[0].worker).collect();
    let share = |name| classes.iter().filter(|&&worker| worker == pool.database.live(name).unwrap().id).count();
    assert_eq!(share("b"), 0);
    assert!(["a", "c", "d"].map(share).iter().all(|share| (900..1100).contains(share)));
}
