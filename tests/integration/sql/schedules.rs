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
async fn a_schedule_that_can_no_longer_fire_shows_why_and_stops_no_other() {
    let db = Db::new().await;
    let parent = db.enqueue(json!({})).await;
    put(&db, "bad_job", "@yearly", json!({"job": {"kind": "k", "depends_on": [parent]}})).await;
    put(&db, "bad_zone", "@yearly", json!({})).await;
    put(&db, "good", "@yearly", json!({})).await;
    operate(&db, "cancel", parent).await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    db.round().await;
    db.execute("update slotwise.schedule set timezone = 'Mars/Olympus' where name = 'bad_zone'").await;
    after_an_outage_of(&db, "2 years").await;
    assert_eq!(db.column("select kind from slotwise.jobs").await, ["good"]);
    let named = "select name from slotwise._schedule_problem where detail ~ 'does not exist|Mars' order by name";
    assert_eq!(db.column(named).await, ["bad_job", "bad_zone"]);

    put(&db, "bad_job", "@yearly", json!({})).await;
    let remedy = "select split_part(detail, 'run: ', 2) from slotwise.health where problem = 'broken_schedule'";
    db.execute(db.value(remedy).await.as_str().unwrap()).await;
    db.round().await;
    assert_eq!(db.column(remedy).await, [""; 0]);
}

#[tokio::test]
async fn the_expression_may_name_the_zone() {
    let db = Db::new().await;
    for (cron, timezone) in
        [("CRON_TZ=asia/tokyo 0 5 * * *", json!(null)), (" TZ=Asia/Tokyo  0 0 5 * * *", json!("Asia/Tokyo"))]
    {
        put(&db, "s", cron, json!({"timezone": timezone})).await;
        let stored = db
            .row("select timezone, (next_run_at at time zone 'UTC')::time as next_run_at from slotwise.schedules")
            .await;
        assert_eq!(stored, json!({"timezone": "Asia/Tokyo", "next_run_at": "20:00:00"}));
    }
    let both =
        json!({"name": "s", "cron": "CRON_TZ=Asia/Tokyo @daily", "job": {"kind": "k"}, "timezone": "Europe/Rome"});
    db.refuses_call("put_schedule", both).await.is(BAD_ARGUMENT, "give one of them");
}

#[tokio::test]
async fn a_firing_that_outdated_zone_rules_put_too_late_is_corrected() {
    let db = Db::new().await;
    put(&db, "s", "@yearly", json!({"timezone": "America/Vancouver"})).await;
    db.round().await;
    let next = async || db.value("select next_run_at from slotwise.schedules").await;
    let right = next().await;
    db.execute(
        "update slotwise.schedule set next_run_at = next_run_at + interval '1 hour', review_at = review_at - interval '1 hour'",
    )
    .await;
    db.round().await;
    assert_eq!(next().await, right);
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
        ("cron", json!("61 * * * *"), r#"the minute is "61""#),
        ("cron", json!("61 * * * * *"), r#"the second is "61""#),
        ("cron", json!("0 24 * * *"), "0 to 23"),
        ("cron", json!("0 0 * * 9"), "0 to 7 or SUN to SAT"),
        ("cron", json!("0 0 * MON *"), "the month"),
        ("cron", json!("5-1 * * * *"), "the minute"),
        ("cron", json!("1,,2 * * * *"), "the minute"),
        ("cron", json!("*/0 * * * *"), "the minute"),
        ("cron", json!("99999999999 * * * *"), "the minute"),
        ("cron", json!("0 0 5L * *"), "the day of the month"),
        ("cron", json!("0 0 * * L"), "the day of the week"),
        ("cron", json!("*/90 * * * *"), "step 90"),
        ("cron", json!("0 0-23/25 * * *"), "step 25"),
        ("cron", json!("0 0 * * */8"), "step 8"),
        ("cron", json!("0 0 30 2 *"), "never comes"),
        ("cron", json!("CRON_TZ=America/New_York * 2 * 3 SUN#2"), "never comes"),
        ("cron", json!("@reboot"), "@daily"),
        ("cron", json!("@every 5m"), "@daily"),
        ("cron", json!("CRON_TZ=Mars/Olympus @daily"), "CRON_TZ"),
        ("cron", json!("CRON_TZ=UTC"), "0 fields"),
        ("timezone", json!("+02:00"), "timezone"),
        ("timezone", json!("UTC+2"), "timezone"),
        ("timezone", json!("posix/Europe/Rome"), "timezone"),
        ("job", json!(null), "job"),
        ("job", json!({"kind": "k", "run_at": "03/04/2027"}), "ambiguous"),
        ("job", json!({"kind": "k", "slots": 0}), "slots"),
        ("job", json!({"kind": "k", "run_at": "2030-01-01"}), "run_at"),
    ] {
        let arguments =
            merged(json!({"name": "s", "cron": "* * * * *", "job": {"kind": "k"}}), json!({argument: value}));
        db.refuses_call("put_schedule", arguments).await.is(BAD_ARGUMENT, cause);
    }
    let orphan = json!({"name": "s", "cron": "@daily", "job": {"kind": "k", "depends_on": [404]}});
    db.refuses_call("put_schedule", orphan).await.is(UNKNOWN, "404");
    assert_eq!(db.value("select count(*) from slotwise.schedules").await, 0);
}
