//! Schedules.

use super::*;
use crate::support::eventually;

async fn put(db: &Db, name: &str, cron: &str, arguments: Value) {
    db.call("put_schedule", merged(json!({"name": name, "cron": cron, "job": {"kind": name}}), arguments)).await;
}

async fn after_an_outage_of(db: &Db, time: &str) {
    db.execute(format!("update slotwise.schedule set covered_until = now() - interval '{time}', next_run_at = null"))
        .await;
    db.round().await;
}

#[tokio::test]
async fn each_firing_makes_one_job_with_any_number_of_replicas_until_it_is_dropped() {
    let db = Db::new().await;
    let _replicas = [replica(&db), replica(&db), replica(&db)];
    put(&db, "tick", "* * * * * *", json!({"job": {"kind": "tick", "payload": 7, "priority": 2}})).await;
    eventually(async || db.count("queued").await >= 2).await;
    assert_eq!(db.call("drop_schedule", json!({"name": "tick"})).await, true);
    assert_eq!(db.call("drop_schedule", json!({"name": "tick"})).await, false);
    let as_defined = "select count(*) = count(distinct run_at)
        and bool_and(run_at = date_trunc('second', run_at) and payload = '7' and priority = 2) from slotwise.jobs";
    assert_eq!(db.value(as_defined).await, true);
}

#[tokio::test]
async fn only_the_latest_missed_firing_is_made_up_in_the_schedules_zone() {
    let db = Db::new().await;
    put(&db, "new_year", "0 0 1 1 *", json!({"timezone": "asia/kathmandu"})).await;
    after_an_outage_of(&db, "5 years").await;
    let new_year = "date_trunc('year', now(), 'Asia/Kathmandu')";
    assert_eq!(db.column(format!("select run_at = {new_year} from slotwise.jobs")).await, [true]);
    let view = format!(
        "select last_run_at = {new_year} and next_run_at - last_run_at between '365 days' and '366 days'
            and last_job_id = (select id from slotwise.jobs) from slotwise.schedules"
    );
    assert_eq!(db.value(&view).await, true);

    put(&db, "new_year", "0 0 1 1 *", json!({"timezone": "Asia/Kathmandu", "job": {"kind": "other"}})).await;
    db.round().await;
    assert_eq!(db.value(&view).await, true);
}

#[tokio::test]
async fn a_schedule_that_cannot_fire_shows_why_and_stops_no_other() {
    let db = Db::new().await;
    put(&db, "bad_cron", "61 * * * *", json!({})).await;
    put(&db, "bad_job", "0 0 1 1 *", json!({"job": {"kind": "k", "depends_on": [404]}})).await;
    put(&db, "good", "0 0 1 1 *", json!({})).await;
    after_an_outage_of(&db, "2 years").await;
    assert_eq!(db.column("select kind from slotwise.jobs").await, ["good"]);
    let errors = "select error ~ '61|404' from slotwise.schedules order by name";
    assert_eq!(json!(db.column(errors).await), json!([true, true, null]));

    put(&db, "bad_cron", "0 0 1 1 *", json!({})).await;
    db.round().await;
    assert_eq!(db.column(errors).await[0], Value::Null);
}

#[tokio::test]
async fn a_firing_whose_unique_key_is_in_an_open_transaction_waits_alone() {
    let db = Db::new().await;
    put(&db, "keyed", "0 0 1 1 *", json!({"job": {"kind": "keyed", "unique_key": "u"}})).await;
    put(&db, "plain", "0 0 1 1 *", json!({})).await;
    let application = db.begin().await;
    application.enqueue(json!({"kind": "keyed", "unique_key": "u"})).await;
    after_an_outage_of(&db, "2 years").await;
    application.rollback().await;
    db.round().await;
    assert_eq!(db.column("select kind from slotwise.jobs order by id").await, ["plain", "keyed"]);
}

#[tokio::test]
async fn a_bad_definition_is_refused() {
    let db = Db::new().await;
    for (argument, value, cause) in [
        ("cron", json!("* * * *"), "4 fields"),
        ("cron", json!("* * * * * * 2030"), "7 fields"),
        ("timezone", json!("+02:00"), "timezone"),
        ("job", json!(null), "job"),
        ("job", json!({"kind": "k", "slots": 0}), "slots"),
        ("job", json!({"kind": "k", "run_at": "2030-01-01"}), "run_at"),
    ] {
        let arguments =
            merged(json!({"name": "s", "cron": "* * * * *", "job": {"kind": "k"}}), json!({argument: value}));
        db.refuses_call("put_schedule", arguments).await.is(BAD_ARGUMENT, cause);
    }
}
