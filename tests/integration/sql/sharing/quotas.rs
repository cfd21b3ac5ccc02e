//! Maxima, the bound that a guarantee sets, and fairness by usage.

use super::*;
use crate::support::KIND;

#[tokio::test]
async fn a_job_that_would_pass_a_maximum_delays_no_other_and_a_gang_counts_whole() {
    let db = Db::new().await;
    configure_queue(&db, json!({"queue": "red", "max_resources": {"gpu": 3}})).await;
    gpu_worker(&db, "a", 8).await;
    let gang = gpus(1, "red", json!({"gang": 2}));
    let jobs = db.enqueue_many([gang.clone(), gang, gpus(1, "red", json!({})), gpus(4, "blue", json!({}))]).await;
    db.round().await;
    assert_eq!(db.placed(&jobs).await, ["a", "-", "a", "a"]);
    assert_shows(&db.explain(jobs[1]).await, &json!({"reason": "quota", "shortfall": {"gpu": 2}}));
}

#[tokio::test]
async fn each_tenant_has_the_maximum_and_slots_are_not_the_resource_of_that_name() {
    let db = Db::new().await;
    configure_queue(&db, json!({"tenant_max_resources": {"slots": 3, "resource.slots": 1}})).await;
    db.worker("a", json!({"slots": 50, "resources": {"slots": 50}})).await;
    let (wide, named) = (json!({"tenant": "x", "slots": 2}), json!({"tenant": "y", "resources": {"slots": 1}}));
    let jobs = db.enqueue_many([wide.clone(), wide, named.clone(), named]).await;
    db.round().await;
    assert_eq!(db.placed(&jobs).await, ["a", "-", "a", "-"]);
    assert_eq!(db.explain(jobs[1]).await["shortfall"], json!({"slots": 1}));
    assert_eq!(db.explain(jobs[3]).await["shortfall"], json!({"resource.slots": 1}));
}

#[tokio::test]
async fn lowering_a_maximum_stops_nothing_and_a_stopped_job_counts_until_it_is_reported() {
    let db = Db::new().await;
    let worker = gpu_worker(&db, "a", 8).await;
    let running = db.enqueue_many(vec![gpus(1, "default", json!({"preemptible": true})); 2]).await;
    db.round().await;
    configure_queue(&db, json!({"max_resources": {"gpu": 1}})).await;
    let next = submit(&db, gpus(1, "default", json!({}))).await;
    assert_eq!(obey_stops(&worker).await, 0);

    for job in running {
        operate(&db, "cancel", job).await;
    }
    db.round().await;
    assert_eq!(db.state(next).await, "queued");
    obey_stops(&worker).await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, [next]);
}

#[tokio::test]
async fn only_preemptible_jobs_go_beyond_a_guarantee_and_daemons_count_toward_nothing() {
    let db = Db::new().await;
    configure_queue(&db, json!({"guarantee": {"gpu": 1}, "max_resources": {"gpu": 2}})).await;
    gpu_worker(&db, "a", 8).await;
    db.call("put_daemon", json!({"name": "watch", "kind": KIND, "resources": {"gpu": 3}})).await;
    db.round().await;
    let jobs = [false, false, true].map(|preemptible| gpus(1, "default", json!({"preemptible": preemptible})));
    let jobs = db.enqueue_many(jobs).await;
    db.round().await;
    assert_eq!(db.placed(&jobs).await, ["a", "-", "a"]);
    assert_eq!(reason(&db, jobs[1]).await, "quota");
}

#[tokio::test]
async fn racing_replicas_never_pass_a_maximum() {
    let db = Db::new().await;
    configure_queue(&db, json!({"max_resources": {"gpu": 4}})).await;
    let worker = gpu_worker(&db, "a", 16).await;
    db.enqueue_many((0..24).map(|n| gpus(2, "default", json!({"priority": n % 4, "tenant": format!("t{}", n % 3)}))))
        .await;
    let _replicas = [replica(&db), replica(&db)];
    tokio::join!(work_off(&db, &worker, 24), db.round(), db.round());
    assert_eq!(db.value(PEAK).await, 2);
}

#[tokio::test]
async fn by_usage_the_queue_that_holds_least_goes_next() {
    let db = Db::new().await;
    configure_pool(&db, json!({"fairness": "usage"})).await;
    gpu_worker(&db, "a", 8).await;
    let large = db.enqueue_many(vec![gpus(2, "large", json!({})); 4]).await;
    let small = db.enqueue_many(vec![gpus(1, "small", json!({"preemptible": true})); 8]).await;
    db.round().await;
    assert_eq!(db.placed(&large).await, ["a", "a", "-", "-"]);
    assert_eq!(db.placed(&small[3..5]).await, ["a", "-"]);
    submit(&db, gpus(1, "newcomer", json!({}))).await;
    assert!(preemptions(&db).await.is_empty());
}

#[tokio::test]
async fn jobs_that_wait_for_quota_are_no_demand_for_the_first_provisioners_or_keda() {
    let db = Db::new().await;
    configure_queue(&db, json!({"max_resources": {"slots": 1}})).await;
    db.worker("a", json!({"slots": 2, "kinds": ["echo"]})).await;
    db.enqueue_many(vec![json!({"kind": "echo"}); 10]).await;
    db.round().await;
    assert_eq!(db.value("select slotwise._survey_fleet('fleet', 'default', '{echo}') -> 'demand'").await, json!([]));
    let (_, keda) = include_str!("../../../../deploy/keda/scaled-object.yaml").split_once("query: |").unwrap();
    assert_eq!(db.value(keda).await, 1);
}

#[tokio::test]
async fn a_job_larger_than_its_maximum_is_no_demand_even_without_a_worker() {
    let db = Db::new().await;
    configure_queue(&db, json!({"max_resources": {"slots": 1}})).await;
    let job = submit(&db, json!({"kind": "echo", "slots": 2})).await;
    assert_shows(&db.explain(job).await, &json!({"reason": "quota", "shortfall": {"slots": 1}}));
    assert_eq!(db.value("select slotwise._survey_fleet('fleet', 'default', '{echo}') -> 'demand'").await, json!([]));
    let (_, keda) = include_str!("../../../../deploy/keda/scaled-object.yaml").split_once("query: |").unwrap();
    assert_eq!(db.value(keda).await, 0);
}

#[tokio::test]
async fn an_unread_job_is_told_its_own_amount() {
    let db = Db::new().await;
    configure_queue(&db, json!({"max_resources": {"memory": 1_000_200}})).await;
    db.worker("a", json!({"slots": 9, "resources": {"memory": 9_000_000}})).await;
    let last = load(&db, 300, "jsonb_build_object('resources', jsonb_build_object('memory', 1000000 + n))").await;
    db.round().await;
    for (n, standing, lacking) in [(150, "1000001 held of 1000200", 999_951), (207, "1000200 in all", 7)] {
        let amounts = format!("memory ({standing}); the job needs memory {}", 1_000_000 + n);
        let detail = format!("queue default would pass its max_resources of {amounts}");
        let expected = json!({"reason": "quota", "detail": detail, "shortfall": {"memory": lacking}});
        assert_shows(&db.explain(last - 300 + n).await, &expected);
    }
}
