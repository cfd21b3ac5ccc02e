//! Databases that are not in UTF-8.

use super::*;
use crate::support::{KIND, Server};

async fn migrated(encoding: &str) -> Db {
    let db = Server::shared().empty_db_in(encoding).await;
    db.run(&["migrate"]).await;
    db
}

#[tokio::test]
async fn a_log_is_cut_between_characters() {
    for (encoding, character) in [("UTF8", "😀"), ("SQL_ASCII", "😀"), ("LATIN1", "é"), ("EUC_JP", "語")] {
        let db = migrated(encoding).await;
        configure_queue(&db, json!({"log_limit": 1001})).await;
        let (worker, job) = (db.worker("a", json!({})).await, db.enqueue(json!({})).await);
        db.round().await;
        let text = format!("x{}y", character.repeat(2000));
        assert!(worker.report("append_log", &worker.only_held().await, json!({"text": text})).await);
        super::records::assert_is_excerpt(&super::records::log_of(&db, json!({"job_id": job})).await, &text, 1001);
    }
}

#[tokio::test]
async fn text_is_cut_between_characters() {
    for (encoding, character) in [("SQL_ASCII", "é"), ("SQL_ASCII", "😀"), ("LATIN1", "é"), ("EUC_JP", "語")] {
        let db = migrated(encoding).await;
        let long = format!("x{}", character.repeat(20_000));
        let worker = db.worker("a", json!({"slots": 2})).await;
        let jobs = db.enqueue_many([json!({"max_attempts": 1}), json!({"retry_delay": "1 day"})]).await;
        db.round().await;
        for held in worker.held().await {
            assert!(worker.fail(&held, &long).await);
        }
        for job in jobs {
            let error = db.run(&["job", &job.to_string(), "--json"]).await.json()["error"].take();
            assert!(error.as_str().is_some_and(|error| error.len() > 16_000 && long.starts_with(error)), "{encoding}");
            assert!(db.explain(job).await["detail"].as_str().unwrap().contains(character), "{encoding}");
        }
        db.run(&["jobs"]).await;

        for text in [&long[..], &long[1..]] {
            for (argument, value) in
                [("sticky", json!(text)), ("timeout", json!(text)), ("prefers", json!({"a": text}))]
            {
                let jobs = json!({"jobs": [{"kind": KIND, argument: value}]});
                db.refuses_call("enqueue_many", jobs).await.is(BAD_ARGUMENT, argument);
            }
        }
    }
}

#[tokio::test]
async fn an_error_in_another_encoding_is_stored_as_far_as_it_can_be_read() {
    let db = migrated("SQL_ASCII").await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({})).await;
    db.round().await;
    let report = "select slotwise.fail(worker_id, assignment, E'caf\\xE9 closed') from slotwise.attempts";
    db.execute(report).await;
    assert_eq!(db.job(job).await["error"], "caf closed");
    assert!(worker.held().await.is_empty());
}

#[tokio::test]
async fn a_command_may_fail_with_text_that_the_database_lacks() {
    let db = migrated("LATIN1").await;
    let job = db.enqueue(json!({"max_attempts": 1})).await;
    let _replica = replica(&db);
    let _worker = db.spawn(&["worker", "--kind", KIND, "--", "sh", "-c", "echo 'owes 5 €' >&2; exit 1"]);
    eventually_eq(async || db.state(job).await, "failed").await;
    assert!(db.job(job).await["error"].as_str().unwrap().contains("owes 5"));
}
