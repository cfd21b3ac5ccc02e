//! Backlogs of few rows with large values.

use super::*;

/// A string of 64,000 bytes that does not compress, so four of them spend a pass's budget.
const LARGE: &str = "(select to_jsonb(string_agg(md5(random()::text), '')) from generate_series(1, 2000))";

const COUNT: u32 = 12;

/// No pass may get through more than four large values, though it has room for all their rows.
async fn heavy_walk(db: &Db, sweep: &str) {
    let passes = walk(db, sweep).await;
    assert!(passes.len() >= COUNT as usize / 4, "{passes:?}");
    assert!(passes.iter().all(|pass| pass["changed"].as_u64() <= Some(4)), "{passes:?}");
}

async fn complete_with_large_results(db: &Db) {
    db.execute(format!("select slotwise.complete(worker, id, {LARGE}) from slotwise.assignment")).await;
}

#[tokio::test]
async fn retention_weighs_payloads_metadata_and_results() {
    for part in ["payload", "metadata", "result"] {
        let db = fresh().await;
        if part == "result" {
            running(&db, COUNT, "'{}'").await;
            complete_with_large_results(&db).await;
        } else {
            running(&db, COUNT, &format!("jsonb_build_object('{part}', {LARGE})")).await.complete_all().await;
        }
        configure_queue(&db, json!({"retention": "0"})).await;
        heavy_walk(&db, "retention").await;
        assert_eq!(rows_in(&db, "job").await, 0, "{part}");
    }
}

#[tokio::test]
async fn a_job_that_is_larger_than_a_pass_goes_in_parts() {
    let db = fresh().await;
    let payload = "(select string_agg(md5(random()::text), '') from generate_series(1, 20000))";
    running(&db, 1, &format!("jsonb_build_object('gang', {COUNT}, 'payload', {payload})")).await;
    complete_with_large_results(&db).await;
    db.round().await;
    configure_queue(&db, json!({"retention": "0"})).await;
    heavy_walk(&db, "retention").await;
    assert_eq!([rows_in(&db, "job").await, rows_in(&db, "history").await], [0, 0]);
}

#[tokio::test]
async fn gangs_weigh_the_results_that_they_copy() {
    let db = fresh().await;
    running(&db, COUNT, r#"'{"gang": 1}'"#).await;
    complete_with_large_results(&db).await;
    heavy_walk(&db, "gangs").await;
    assert_eq!(db.count("completed").await, u64::from(COUNT));
}

#[tokio::test]
async fn old_lives_weigh_their_metadata() {
    let db = fresh().await;
    register(&db, COUNT, LARGE).await;
    db.execute("update slotwise.worker set cleared = true, ended_at = now() - interval '2 days'").await;
    heavy_walk(&db, "old_lives").await;
    assert_eq!(rows_in(&db, "worker").await, 0);
}

#[tokio::test]
async fn schedules_are_weighed_and_counted_and_all_fire() {
    for (payload, page) in [(LARGE, 4), ("0", PASS_ROWS / 2)] {
        let db = fresh().await;
        db.execute(format!(
            "select slotwise.put_schedule('s' || n, '0 0 1 1 *', jsonb_build_object('kind', 'task', 'payload', {payload}))
             from generate_series(1, {COUNT}) n;
             update slotwise.schedule set covered_until = now() - interval '400 days'"
        ))
        .await;
        shrink_budget(&db, "1 hour").await;
        let fired = db.row(pass_of("schedules", &Value::Null)).await["changed"].as_i64().unwrap();
        assert!((page..=2 * page).contains(&fired), "{fired}");
        db.round().await;
        assert_eq!(rows_in(&db, "job").await, COUNT);
    }
}
