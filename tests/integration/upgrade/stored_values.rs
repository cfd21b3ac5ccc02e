//! What the previous release stored under rules that have changed.

use super::*;

async fn problems(db: &Db) -> Value {
    db.value("select coalesce(jsonb_object_agg(name, detail), '{}') from slotwise._schedule_problem").await
}

async fn put(db: &Db, name: &str, cron: &str) {
    db.call("put_schedule", json!({"name": name, "cron": cron, "job": {"kind": name}})).await;
}

#[tokio::test]
async fn schedules_fire_as_before_and_are_named_until_they_are_put_right() {
    let db = previous_db().await;
    for (name, cron) in [
        ("bad", "61 * * * *"),
        ("days", "0 0 */1 * MON"),
        ("plain", "0 0 * * *"),
        ("step", "*/90 * * * *"),
        ("zoned", "CRON_TZ=Asia/Tokyo 0 5 * * *"),
    ] {
        put(&db, name, cron).await;
    }
    previous(&db.url, &["scheduler", "--once"]).succeeds().await;
    db.execute("update slotwise.schedule set covered_until = now() - interval '30 days'").await;
    db.run(&["migrate"]).await;

    let named = problems(&db).await;
    assert_eq!(Vec::from_iter(named.as_object().unwrap().keys()), ["bad", "days", "step"]);
    for (name, cause) in [("bad", "the minute is \"61\""), ("days", "either day field"), ("step", "step 90")] {
        assert!(named[name].as_str().unwrap().contains(cause), "{named}");
    }
    db.round().await;
    let periods = "select jsonb_object_agg(name, next_run_at - last_run_at) from slotwise.schedules";
    let as_before = json!({"bad": null, "days": "1 day", "plain": "1 day", "step": "01:00:00", "zoned": null});
    assert_eq!(db.value(periods).await, as_before);
    let zoned = "select timezone, (next_run_at at time zone 'UTC')::time as next_run_at from slotwise.schedules where name = 'zoned'";
    assert_eq!(db.row(zoned).await, json!({"timezone": "Asia/Tokyo", "next_run_at": "20:00:00"}));

    put(&db, "step", "*/90 * * * *").await;
    assert_eq!(problems(&db).await, named);
    put(&db, "step", "@hourly").await;
    put(&db, "days", "0 0 */1 * MON").await;
    db.call("drop_schedule", json!({"name": "bad"})).await;
    assert_eq!(problems(&db).await, json!({}));
    assert_eq!(db.value("select date_part('dow', next_run_at) from slotwise.schedules where name = 'days'").await, 1);
}

#[tokio::test]
async fn a_range_from_0_to_sunday_keeps_every_day_until_it_is_put_again() {
    let db = previous_db().await;
    put(&db, "s", "0 0 * * 0-SUN").await;
    db.execute("update slotwise.schedule set covered_until = now() - interval '30 days'").await;
    db.run(&["migrate"]).await;
    db.round().await;
    assert_eq!(db.value("select next_run_at - last_run_at from slotwise.schedules").await, "1 day");
    assert!(problems(&db).await["s"].as_str().unwrap().contains("with 0-7"));

    put(&db, "s", "0 0 * * 0-SUN").await;
    assert_eq!(problems(&db).await, json!({}));
    assert_eq!(db.value("select date_part('dow', next_run_at) from slotwise.schedules").await, 0);
}

#[tokio::test]
async fn a_scheduled_job_keeps_an_interval_that_is_now_refused() {
    let db = previous_db().await;
    let job = json!({"kind": KIND, "timeout": "1,5 hours"});
    db.call("put_schedule", json!({"name": "s", "cron": "0 0 1 1 *", "job": job})).await;
    db.execute("update slotwise.schedule set covered_until = now() - interval '2 years'").await;
    db.run(&["migrate"]).await;
    db.round().await;
    assert_eq!(db.value("select timeout from slotwise.jobs").await, "1 day 05:00:00");
    assert!(problems(&db).await["s"].as_str().unwrap().contains("without the comma"));
}

#[tokio::test]
async fn an_error_that_was_cut_inside_a_character_is_mended() {
    let db = Server::shared().empty_db_in("SQL_ASCII").await;
    previous(&db.url, &["migrate"]).succeeds().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({"max_attempts": 1})).await;
    previous(&db.url, &["scheduler", "--once"]).succeeds().await;
    assert!(worker.fail(&worker.only_held().await, &format!("x{}", "é".repeat(9_000))).await);
    db.refuses("select error from slotwise.jobs").await.is("22021", "UTF8");

    db.run(&["migrate"]).await;
    assert_eq!(db.job(job).await["error"], format!("x{}", "é".repeat(8_191)));
    db.run(&["jobs"]).await;
    db.explain(job).await;
}
