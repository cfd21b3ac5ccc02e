//! Writing, limiting and following logs.

use super::*;

#[tokio::test]
async fn each_attempt_stores_a_seq_once_in_any_order() {
    let db = Db::new().await;
    let (job, worker, first) = running(&db, json!({})).await;
    for (text, seq) in [("a", 1), ("c", i64::MAX), ("b", 2), ("x", 1), ("x", i64::MAX), ("", 3), ("x", 3)] {
        assert!(worker.report("append_log", &first, json!({"text": text, "seq": seq})).await);
    }
    worker.fail(&first, "again").await;
    db.round().await;
    worker.report("append_log", &worker.only_held().await, json!({"text": "d", "seq": 1})).await;
    assert_eq!(log_of(&db, json!({"job_id": job})).await, "acbd");
    assert_eq!(log_of(&db, json!({"job_id": job, "max_count": 2})).await, "ac");
    assert_shows(&db.call("logs", json!({"job_id": job, "attempt": 2})).await, &json!({"text": "d", "member": null}));
    db.refuses_call("logs", json!({"job_id": 404})).await.is(UNKNOWN, "404");
}

#[tokio::test]
async fn seqs_with_gaps_take_bounded_room_and_are_still_stored_once() {
    let db = Db::new().await;
    let (job, ..) = running(&db, json!({})).await;
    let append =
        "select slotwise.append_log(worker, id, 'x', 10 * n) from slotwise.assignment, generate_series(1, 300) n";
    db.execute(format!("{append}; {append}")).await;
    assert_eq!(log_of(&db, json!({"job_id": job})).await.len(), 300);
    assert!(db.value("select count(*) from slotwise.log, unnest(seqs)").await.as_u64() < Some(110));
}

#[tokio::test]
async fn past_its_limit_each_log_keeps_its_start_and_end_and_counts_the_rest() {
    let db = Db::new().await;
    db.run(&["configure-queue", "default", "--log-limit", "2Ki"]).await;
    let (job, worker, _) = running(&db, json!({"gang": 4})).await;
    let sizes: [&[usize]; 4] = [&[30; 100], &[100_000], &[5, 1500, 700, 9000, 3, 600], &[1000, 1048]];
    for (held, sizes) in worker.held().await.iter().zip(sizes) {
        let mut written = String::new();
        for size in sizes {
            let text: String = std::iter::repeat_with(fastrand::alphanumeric).take(*size).collect();
            log(&worker, held, &text).await;
            written += &text;
        }
        let stored = log_of(&db, json!({"job_id": job, "member": held["member"]})).await;
        match written.len() {
            ..=2048 => assert_eq!(stored, written),
            _ => assert_is_excerpt(&stored, &written, 2048),
        }
    }
    db.refuses_call("configure_queue", json!({"queue": "q", "log_limit": 0})).await.is(BAD_ARGUMENT, "log_limit");
    configure_queue(&db, json!({"reset": ["log_limit"]})).await;
    assert_eq!(db.value("select log_limit from slotwise.queues").await, 4 << 20);
}

#[tokio::test]
async fn only_a_follower_who_falls_behind_hears_of_a_gap() {
    let db = Db::new().await;
    configure_queue(&db, json!({"log_limit": 100})).await;
    let (job, worker, held) = running(&db, json!({})).await;
    let mut after = json!(0);
    for line in (0..30).map(|number| format!("line {number}\n")) {
        log(&worker, &held, &line).await;
        let mut chunk = db.call("logs", json!({"job_id": job, "after": after})).await;
        assert_eq!(chunk["text"], line);
        after = chunk["chunk"].take();
    }
    log(&worker, &held, &"x".repeat(60)).await;
    assert!(log_of(&db, json!({"job_id": job, "after": after})).await.contains("bytes are missing"));
}

#[tokio::test]
async fn a_log_keeps_its_order_in_a_copy_whose_sequence_is_behind() {
    let db = Db::new().await;
    let (job, worker, held) = running(&db, json!({})).await;
    db.execute("select setval('slotwise.log_chunk_number', 100)").await;
    log(&worker, &held, "before, ").await;
    db.execute("alter sequence slotwise.log_chunk_number restart; delete from slotwise.epoch").await;
    db.round().await;
    log(&worker, &held, "after").await;
    assert_eq!(log_of(&db, json!({"job_id": job})).await, "before, after");
}

#[tokio::test]
async fn members_do_not_wait_for_each_other_and_a_follower_misses_no_late_commit() {
    let db = Db::new().await;
    let (job, worker, early) = running(&db, json!({"gang": 2})).await;
    let handler = db.begin().await;
    handler.call("append_log", by(&worker, &early, json!({"text": "begun first"}))).await;
    handler.call("set_progress", by(&worker, &early, json!({"progress": 1}))).await;
    let other = &worker.held().await[1];
    log(&worker, other, "committed first").await;
    assert!(worker.report("set_progress", other, json!({"progress": 2})).await);
    let seen = db.call("logs", json!({"job_id": job})).await;

    handler.call("complete", by(&worker, &early, json!({}))).await;
    handler.commit().await;
    let next = db.call("logs", json!({"job_id": job, "after": seen["chunk"]})).await;
    assert_shows(&next, &json!({"text": "begun first", "member": 0}));
    assert_eq!(db.job(job).await["progress"], 2);
    assert_eq!(db.value("select count(*) from slotwise.pending_log").await, 0);
}
