//! Failures by kind and cause.

use super::*;

#[tokio::test]
async fn jobs_that_failed_alike_are_grouped_also_while_they_retry() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"kinds": [KIND, "other"], "slots": 9})).await;
    let (once, again) = (json!({"max_attempts": 1}), json!({"queue": "mail", "retry_delay": "1 hour"}));
    let failures = [
        (once.clone(), "OSError: no file 17\n\nTraceback (most recent call last):\n  File a.py"),
        (again.clone(), "Traceback (most recent call last):\n  File b.py\nOSError: no file 9f3a-77"),
        (again, "OSError: no file 4"),
        (json!({"kind": "other", "max_attempts": 1}), "OSError: no file 5"),
        (once.clone(), "the command failed (exit status: 1): epoch 1\nepoch 2\nout of memory\n"),
        (once, "the command failed (exit status: 2): out of memory"),
    ];
    let jobs = db.enqueue_many(failures.iter().map(|(job, _)| job.clone())).await;
    db.round().await;
    for (&job, (_, error)) in jobs.iter().zip(failures) {
        fail(&worker, job, error).await;
    }

    let dashboard = Dashboard::of(&db).await;
    let page = dashboard.page("failures").await;
    assert!(page.contains("4 jobs failed, 2 retrying"), "{page}");
    let groups = rows(&page);
    assert_eq!(groups.len(), 4, "{groups:?}");
    for group in [
        "OSError: no file 4 and the like task 1 2 mail +1 a ",
        "OSError: no file 5 other 1 0 default a ",
        "the command failed (exit status: 1): out of memory task 1 0 ",
    ] {
        assert!(groups.iter().any(|row| row.starts_with(group)), "{group}: {groups:?}");
    }
    let of_cause = dashboard.page(&link(&page, "OSError: no file 4").unwrap()).await;
    assert_eq!(listed(&of_cause, "job"), [3, 2, 1]);

    dashboard.shows("failures?queue=mail", &["0 jobs failed, 2 retrying"]).await;
    dashboard.shows("failures?worker=a&kind=other", &["1 job failed, 0 retrying"]).await;
    for filter in ["worker=b", "finished_before=1h", "batch=none"] {
        dashboard.shows(&format!("failures?{filter}"), &["No failure matches"]).await;
    }
    let few = db.value("select slotwise._failure_groups('{}', null, 40, 0, 9)").await;
    assert_eq!([&few["failed"], &few["is_cut"]], [&json!(2), &json!(true)]);
}

#[tokio::test]
async fn a_job_counts_while_its_retry_is_queued_or_runs_and_no_longer_once_it_has_completed() {
    let db = Db::new().await;
    let (worker, job) = (db.worker("a", json!({})).await, db.enqueue(json!({"retry_delay": "0"})).await);
    db.round().await;
    fail(&worker, job, "once").await;
    let retrying = async || db.value("select slotwise._failure_groups('{}', null, 1000, 0, 9) -> 'retrying'").await;
    assert_eq!((db.state(job).await, retrying().await), (json!("queued"), json!(1)));
    db.round().await;
    assert_eq!((db.state(job).await, retrying().await), (json!("running"), json!(1)));
    worker.complete_all().await;
    assert_eq!(retrying().await, 0);
}
