//! Gangs that stay within one value of a label.

use super::*;

/// Rack 1 has workers "a" and "b", and rack 2 has "c" and "d". Each has two slots.
async fn two_racks(db: &Db) -> [SqlWorker; 4] {
    let worker = async |name, rack| db.worker(name, json!({"slots": 2, "labels": {"rack": rack}})).await;
    [worker("a", 1).await, worker("b", 1).await, worker("c", 2).await, worker("d", 2).await]
}

async fn members(db: &Db, job: i64) -> Vec<Value> {
    db.column(format!("select worker from slotwise.attempts where job_id = {job} and outcome is null order by member"))
        .await
}

#[tokio::test]
async fn a_gang_waits_for_one_rack_and_is_told_what_the_best_lacks() {
    let db = Db::new().await;
    let [_, _, c, _] = two_racks(&db).await;
    db.worker("unlabelled", json!({"slots": 9})).await;
    db.enqueue_many(["a", "b", "c"].map(|name| json!({"sticky_worker": name}))).await;
    let gang = db.enqueue(json!({"gang": 4, "gang_within": "rack"})).await;
    assert_eq!(db.call("update_job", json!({"job_id": gang, "priority": -1})).await, true);
    let _replica = replica(&db);
    eventually_eq(async || db.explain(gang).await["shortfall"].take(), json!({"members": 1, "slots": 1})).await;
    let detail = db.explain(gang).await["detail"].take();
    assert!(detail.as_str().unwrap().ends_with("of the best rack (rack=2)"), "{detail}");
    assert_eq!(db.value("select gang_within from slotwise.demand").await, "rack");

    c.complete_all().await;
    eventually_eq(async || members(&db, gang).await, ["c", "c", "d", "d"]).await;
}

#[tokio::test]
async fn of_racks_without_a_seat_the_best_is_the_one_that_is_reserved() {
    let db = Db::new().await;
    configure_pool(&db, json!({"reserve_after": "0"})).await;
    for (name, rack, held) in [("a", 1, 7), ("b", 1, 7), ("c", 2, 1), ("d", 2, 1)] {
        db.worker(name, json!({"slots": 8, "labels": {"rack": rack}})).await;
        db.enqueue(json!({"sticky_worker": name, "slots": held})).await;
    }
    let gang = db.enqueue(json!({"gang": 2, "slots": 8, "gang_within": "rack"})).await;
    let later = db.enqueue(json!({"slots": 2})).await;
    db.round().await;
    assert_eq!(db.explain(later).await["reason"], "reserved");
    let detail = db.explain(gang).await["detail"].take();
    assert!(detail.as_str().unwrap().ends_with("of the best rack (rack=2)"), "{detail}");
}

#[tokio::test]
async fn a_gang_preempts_in_one_rack() {
    let db = Db::new().await;
    let workers = two_racks(&db).await;
    db.enqueue_many(["a", "c", "b", "d"].map(|name| json!({"sticky_worker": name, "slots": 2, "preemptible": true})))
        .await;
    db.round().await;
    let gang = db.enqueue(json!({"gang": 3, "gang_within": "rack", "priority": 1})).await;
    db.round().await;
    for (worker, stops) in workers.iter().zip([0, 0, 1, 1]) {
        assert_eq!(obey_stops(worker).await, stops);
    }
    db.round().await;
    assert_eq!(members(&db, gang).await, ["c", "c", "d"]);
}

#[tokio::test]
async fn only_the_name_of_one_label_is_taken() {
    let db = Db::new().await;
    for name in ["", "rack=a", "rack,zone", "rack ", "!rack"] {
        let job = json!({"kind": "task", "gang": 2, "gang_within": name});
        db.refuses_call("enqueue", job.clone()).await.is("22023", "gang_within");
        db.refuses_call("enqueue_many", json!({"jobs": [job]})).await.is("22023", "gang_within");
    }
    db.enqueue(json!({"gang": 2, "gang_within": "topology.kubernetes.io/zone"})).await;
}
