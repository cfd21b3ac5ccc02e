//! What `find_jobs` lists is what the bulk functions change.

use super::*;

async fn listed(db: &Db, filter: &Value) -> Vec<i64> {
    db.call_rows("find_jobs", filter.clone()).await.iter().map(|job| job["id"].as_i64().unwrap()).collect()
}

#[tokio::test]
async fn every_bulk_function_takes_every_filter() {
    let db = Db::new().await;
    let arguments = async |function: &str| {
        let query = format!("select unnest(proargnames) from pg_proc where oid = 'slotwise.{function}'::regproc");
        db.column(query).await.into_iter().filter(|name| name != "changes").collect::<Vec<_>>()
    };
    for function in ["cancel_jobs", "retry_jobs", "update_jobs"] {
        assert_eq!(arguments(function).await, arguments("find_jobs").await, "{function}");
    }
}

#[tokio::test]
async fn the_jobs_that_are_listed_are_updated_cancelled_and_retried() {
    let db = Db::new().await;
    let jobs = [json!({"queue": "a"}), json!({"kind": "b"}), json!({"tenant": "c"}), json!({"queue": "a"}), json!({})];
    let ids = db.enqueue_many(jobs).await;
    for (priority, (filter, expected)) in (1..).zip([
        (json!({"queue": "a"}), vec![ids[3], ids[0]]),
        (json!({"kind": "b"}), vec![ids[1]]),
        (json!({"tenant": "c"}), vec![ids[2]]),
        (json!({"before": ids[2]}), vec![ids[1], ids[0]]),
        (json!({"before": ids[4], "max_count": 2}), vec![ids[3], ids[2]]),
        (json!({"worker": "nobody"}), vec![]),
    ]) {
        assert_eq!(listed(&db, &filter).await, expected);
        let changes = json!({"changes": {"priority": priority}});
        assert_eq!(db.call("update_jobs", merged(filter.clone(), changes)).await, expected.len());
        assert_eq!(db.call("cancel_jobs", filter.clone()).await, expected.len());
        let changed = format!("select id from slotwise.find_jobs(state => 'cancelled') where priority = {priority}");
        assert_eq!(db.column(changed).await, expected);
        assert_eq!(db.call("retry_jobs", filter).await, expected.len());
    }

    // The newest two are listed, so the limit reaches no third.
    operate(&db, "cancel", ids[4]).await;
    assert_eq!(db.call("cancel_jobs", json!({"max_count": 2})).await, 1);
    assert_eq!(db.call("retry_jobs", json!({"max_count": 3})).await, 2);
    db.refuses_call("cancel_jobs", json!({"max_count": 0})).await.is(BAD_ARGUMENT, "max_count");
}

#[tokio::test]
async fn a_gang_is_found_by_the_worker_of_any_member() {
    let db = Db::new().await;
    let workers = [db.worker("a", json!({})).await, db.worker("b", json!({})).await];
    let gang = db.enqueue(json!({"gang": 2})).await;
    db.enqueue(json!({"kind": "other"})).await;
    db.round().await;
    let second = &db.value("select worker from slotwise.attempts where member = 1").await;
    for name in ["a", "b"] {
        assert_eq!(listed(&db, &json!({"worker": name, "state": "running"})).await, [gang]);
    }
    assert_eq!(db.call("cancel_jobs", json!({"worker": second})).await, 1);
    for worker in &workers {
        obey_stops(worker).await;
    }
    db.round().await;
    assert_eq!(listed(&db, &json!({"worker": second})).await, [gang]);
    assert_eq!(db.call("retry_jobs", json!({"worker": second})).await, 1);
    assert_eq!(listed(&db, &json!({"worker": second})).await, NO_JOBS);
}
