//! Placement from end to end: what SQL parses, the planner judges, and the database remembers between rounds.

use super::*;
use crate::support::Signal;

/// Runs jobs one at a time, each placed by a scheduler that starts with nothing in memory.
async fn one_by_one(db: &Db, workers: &[SqlWorker], count: usize) -> Vec<Value> {
    let mut names = vec![];
    for _ in 0..count {
        let job = db.enqueue(json!({})).await;
        db.round().await;
        names.extend(db.placed(&[job]).await);
        for worker in workers {
            worker.complete_all().await;
        }
    }
    names
}

async fn three_workers(db: &Db) -> [SqlWorker; 3] {
    [db.worker("b", json!({})).await, db.worker("a", json!({})).await, db.worker("C", json!({})).await]
}

#[tokio::test]
async fn selectors_compare_the_text_or_the_number_of_a_label() {
    let db = Db::new().await;
    let labels: Value = r#"{"gpus": 4, "driver": "1.10", "spot": false, "example.com/zone": "eu-1"}"#.parse().unwrap();
    db.worker("a", json!({"slots": 99, "labels": labels})).await;
    let holding = [
        "gpus=4",
        " gpus == 4 , spot=false ",
        "driver>=1.1, driver<=1.1, gpus>-.5, gpus<10",
        "example.com/zone IN(us , eu-1)",
        "absent NotIn (a), absent!=a, ! absent",
        "spot",
        "",
    ];
    let failing =
        ["driver=1.1", "gpus>4", "spot>0", "absent<1", "absent, absent!=a", "!spot", "gpus notin (3,4)", "GPUS"];
    db.enqueue_many(holding.iter().chain(&failing).map(|selector| json!({"requires": selector}))).await;
    db.round().await;
    assert_eq!(db.column("select requires from slotwise.jobs where state = 'running' order by id").await, holding);
}

#[tokio::test]
async fn a_job_goes_only_to_a_worker_of_its_kind_queue_and_pool() {
    let db = Db::new().await;
    configure_queue(&db, json!({"queue": "far", "pool": "other"})).await;
    db.worker("mail", json!({"slots": 9, "kinds": ["mail"]})).await;
    db.worker("picky", json!({"slots": 9, "queues": ["fast"]})).await;
    db.worker("remote", json!({"slots": 9, "pool": "other"})).await;
    let jobs = [json!({"kind": "mail"}), json!({"queue": "fast"}), json!({"queue": "far"}), json!({})];
    let ids = db.enqueue_many(jobs).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["mail", "picky", "remote", "-"]);
}

#[tokio::test]
async fn jobs_are_taken_by_priority_and_then_by_id_past_those_that_cannot_run() {
    let db = Db::new().await;
    db.worker("a", json!({"slots": 2})).await;
    let jobs = [json!({"priority": 9, "slots": 3}), json!({"prefers": {"x": 1}}), json!({}), json!({"priority": 1})];
    let ids = db.enqueue_many(jobs).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["-", "a", "-", "a"]);
}

#[tokio::test]
async fn the_sum_of_preferences_decides_and_never_excludes() {
    let db = Db::new().await;
    db.worker("cheap", json!({"labels": {"zone": "a", "spot": true}})).await;
    db.worker("near", json!({"labels": {"zone": "a"}})).await;
    db.worker("roomy", json!({"slots": 2})).await;
    let ids = db.enqueue_many(vec![json!({"prefers": {"zone=a": 10, "spot": -50}}); 4]).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["near", "roomy", "roomy", "cheap"]);
}

#[tokio::test]
async fn resources_add_up_exactly_and_come_back() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9, "resources": {"cpu": 0.3, "memory": "1Gi"}})).await;
    let amounts = [json!({"cpu": 0.1, "memory": "512Mi"}), json!({"cpu": "200m", "memory": 536_870_911})];
    let left_over = [json!({"cpu": "1m"}), json!({"memory": 2}), json!({"disk": 1}), json!({"disk": 0})];
    let ids = db.enqueue_many(amounts.iter().chain(&left_over).map(|amounts| json!({"resources": amounts}))).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["a", "a", "-", "-", "-", "a"]);
    assert_eq!(worker.row().await["free_resources"], json!({"cpu": 0, "memory": 1}));

    worker.complete_all().await;
    assert_eq!(worker.row().await["free_resources"], json!({"cpu": 0.3, "memory": 1 << 30}));
}

#[tokio::test]
async fn a_device_is_held_by_one_job_at_a_time() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9, "devices": {"gpu": ["x", "y", "z"]}})).await;
    db.enqueue_many([json!(1.5), json!(2), json!(1), json!(2)].map(|gpu| json!({"resources": {"gpu": gpu}}))).await;
    db.round().await;
    let held = worker.held().await;
    assert_eq!(json!([held[0]["devices"], held[1]["devices"]]), json!([{"gpu": ["x", "y"]}, {"gpu": ["z"]}]));

    assert!(worker.complete(&held[0]).await);
    db.round().await;
    assert_eq!(worker.held().await[1]["devices"], json!({"gpu": ["x", "y"]}));
}

#[tokio::test]
async fn a_new_scheduler_learns_what_running_jobs_require_and_spares_those_workers() {
    let db = Db::new().await;
    configure_queue(&db, json!({"strategy": "least_fragmenting"})).await;
    for model in ["a", "b"] {
        db.worker(model, json!({"slots": 2, "labels": {"model": model}, "devices": {"gpu": ["0", "1"]}})).await;
    }
    let particular = db.enqueue(json!({"resources": {"gpu": 1}, "requires": "model=a"})).await;
    db.round().await;
    let indifferent = db.enqueue(json!({"resources": {"gpu": 1}})).await;
    db.round().await;
    assert_eq!(db.placed(&[particular, indifferent]).await, ["a", "b"]);
}

#[tokio::test]
async fn a_strategy_is_judged_afresh_after_each_placement() {
    let db = Db::new().await;
    for (strategy, expected) in [
        ("most_free_slots", ["big", "big", "big", "small"]),
        ("pack", ["small", "small", "big", "big"]),
        ("least_loaded", ["big", "small", "big", "small"]),
        ("most_available", ["small", "big", "small", "big"]),
        ("best_fit", ["big", "big", "big", "big"]),
        ("least_fragmenting", ["big", "big", "big", "big"]),
    ] {
        configure_queue(&db, json!({"queue": strategy, "strategy": strategy})).await;
        let big = db.worker("big", json!({"slots": 4, "resources": {"cpu": 7.5}})).await;
        let small = db.worker("small", json!({"slots": 2, "resources": {"cpu": 8}})).await;
        let ids = db.enqueue_many(vec![json!({"queue": strategy, "resources": {"cpu": 1}}); 4]).await;
        db.round().await;
        assert_eq!(db.placed(&ids).await, expected, "{strategy}");
        big.complete_all().await;
        small.complete_all().await;
    }
}

#[tokio::test]
async fn strategies_remember_earlier_rounds() {
    let db = Db::new().await;
    let workers = three_workers(&db).await;
    configure_queue(&db, json!({"strategy": "round_robin"})).await;
    assert_eq!(one_by_one(&db, &workers, 5).await, ["C", "a", "b", "C", "a"]);
    configure_queue(&db, json!({"strategy": "most_recently_used"})).await;
    assert_eq!(one_by_one(&db, &workers, 2).await, ["a", "a"]);
    configure_queue(&db, json!({"strategy": "least_recently_used"})).await;
    assert_eq!(one_by_one(&db, &workers, 3).await, ["b", "C", "a"]);
}

#[tokio::test]
async fn a_replica_learns_of_assignments_that_began_and_ended_without_it() {
    let db = Db::new().await;
    let [_, a, c] = three_workers(&db).await;
    configure_queue(&db, json!({"strategy": "least_recently_used"})).await;
    let frozen = db.spawn(&["scheduler"]);
    db.enqueue(json!({})).await;
    assert!(c.complete(&next_held(&c).await).await);

    frozen.signal(Signal::SIGSTOP);
    assert_eq!(one_by_one(&db, &[a], 1).await, ["a"]);
    let job = db.enqueue(json!({})).await;
    frozen.signal(Signal::SIGCONT);
    eventually_eq(async || db.state(job).await, "running").await;
    assert_eq!(db.placed(&[job]).await, ["b"]);
}

#[tokio::test]
async fn random_placement_uses_every_worker() {
    let db = Db::new().await;
    configure_queue(&db, json!({"strategy": "random"})).await;
    for (name, slots) in [("a", 9000), ("b", 300)] {
        db.worker(name, json!({"slots": slots})).await;
    }
    db.enqueue_many(vec![json!({}); 200]).await;
    db.round().await;
    assert_eq!(db.value("select min(running) > 50 from slotwise.workers").await, true);
}

#[tokio::test]
async fn a_queue_takes_its_waiting_jobs_to_another_pool_once_none_runs() {
    let db = Db::new().await;
    let (here, there) = (db.worker("here", json!({})).await, db.worker("there", json!({"pool": "other"})).await);
    let _replica = replica(&db);
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    let held = next_held(&here).await;
    let move_it = json!({"queue": "default", "pool": "other"});
    db.refuses_call("configure_queue", move_it.clone()).await.is(BAD_ARGUMENT, "pool");

    db.call("pause_queue", json!({"queue": "default"})).await;
    assert!(here.complete(&held).await);
    db.call("configure_queue", move_it).await;
    db.call("resume_queue", json!({"queue": "default"})).await;
    assert_eq!(next_held(&there).await["job_id"], ids[1]);
}
