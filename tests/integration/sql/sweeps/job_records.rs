//! Retention of what jobs recorded while they ran.

use super::*;

const RECORD: &str = "
    select slotwise.append_log(worker, id, 'line'), slotwise.set_progress(worker, id, '1'),
        slotwise.save_checkpoint(worker, id, 'step', '1'), slotwise.cancel(job_id)
    from slotwise.assignment";

async fn end_and_expire(db: &Db) {
    db.execute("select slotwise.complete(worker, id, exit_status => 0) from slotwise.assignment").await;
    db.round().await;
    configure_queue(db, json!({"retention": "0"})).await;
}

async fn assert_nothing_is_left(db: &Db) {
    assert_eq!([rows_in(db, "job").await, rows_in(db, "_job_record").await], [0, 0]);
}

#[tokio::test]
async fn every_record_of_many_jobs_and_gangs_goes() {
    let db = fresh().await;
    running(&db, 60, "case when n % 2 = 0 then '{\"gang\": 2}'::jsonb else '{}' end").await;
    db.execute(RECORD).await;
    end_and_expire(&db).await;
    long_walk(&db, "retention").await;
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn one_long_log_goes_in_many_passes() {
    let db = fresh().await;
    running(&db, 1, "'{}'").await;
    db.execute(format!(
        "select slotwise.append_log(worker, id, 'x') from slotwise.assignment, generate_series(1, {BACKLOG})"
    ))
    .await;
    end_and_expire(&db).await;
    long_walk(&db, "retention").await;
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn logs_and_checkpoints_are_weighed() {
    let large = "(select string_agg(md5(random()::text), '') from generate_series(1, 2000))";
    for write in
        [format!("append_log(worker, id, {large})"), format!("save_checkpoint(worker, id, n::text, to_jsonb({large}))")]
    {
        let db = fresh().await;
        running(&db, 1, "'{}'").await;
        db.execute(format!("select slotwise.{write} from slotwise.assignment, generate_series(1, 16) n")).await;
        end_and_expire(&db).await;
        let passes = walk(&db, "retention").await;
        assert!(passes.len() >= 4, "{passes:?}");
        assert_nothing_is_left(&db).await;
    }
}

#[tokio::test]
async fn a_job_that_stays_keeps_its_records_among_those_that_go() {
    let db = fresh().await;
    let worker = running(&db, 3, "'{}'").await;
    db.execute(RECORD).await;
    worker.fail(&worker.held().await[1], "stopped").await;
    end_and_expire(&db).await;
    walk(&db, "retention").await;
    assert_eq!(db.column("select job_id from slotwise._job_record").await, [2; 5]);
}
