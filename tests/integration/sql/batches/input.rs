//! What cannot be meant is refused by name.

use super::*;

#[tokio::test]
async fn bad_options_are_refused_singly_and_anywhere_in_a_list() {
    let db = Db::new().await;
    for (options, code, naming) in [
        (json!({"batch": ""}), BAD_ARGUMENT, "batch is missing or empty"),
        (json!({"after_batch": ""}), BAD_ARGUMENT, "after_batch is missing or empty"),
        (json!({"batch": "x".repeat(256)}), PAST_A_LIMIT, "batch has 256"),
        (json!({"after_batch": "x".repeat(256)}), PAST_A_LIMIT, "after_batch has 256"),
        (json!({"batch": "b", "after_batch": "b"}), BAD_ARGUMENT, "after_batch is \"b\", the job's own batch"),
        (json!({"after_batch": "b", "run_if": "done"}), BAD_ARGUMENT, "run_if must be one of"),
        (json!({"run_if": "ended"}), BAD_ARGUMENT, "run_if needs depends_on or after_batch"),
        (json!({"run_if": "failed", "batch": "b", "depends_on": []}), BAD_ARGUMENT, "run_if needs"),
    ] {
        let job = |options| merged(json!({"kind": "task"}), options);
        db.refuses_call("enqueue", job(options.clone())).await.is(code, naming);
        let good = [json!({"batch": "a"}), json!({"after_batch": "a"}), json!({"after_batch": "c", "run_if": "ended"})];
        // A long list of many batches is grouped in another way.
        for index in [3, 30] {
            let jobs: Vec<_> = good.iter().cycle().take(index).chain([&options]).cloned().map(job).collect();
            let refusal = db.refuses_call("enqueue_many", json!({"jobs": jobs})).await;
            refusal.is(code, &format!("jobs[{index}]: {naming}"));
        }
    }
    for key in ["batch", "after_batch"] {
        let names = (0..9).map(|n| json!(n)).chain([json!(["b"])]);
        let jobs: Vec<_> = names.map(|name| json!({"kind": "task", key: name})).collect();
        let refusal = db.refuses_call("enqueue_many", json!({"jobs": jobs})).await;
        refusal.is(BAD_ARGUMENT, &format!("jobs[9]: {key} must be text"));
    }
    assert_eq!(db.value("select count(*) from slotwise.jobs").await, 0);
}

#[tokio::test]
async fn each_job_of_a_list_keeps_its_own_names() {
    let db = Db::new().await;
    let names = [json!(null), json!("a"), json!("b"), json!(7)];
    let pairs = names.iter().flat_map(|batch| names.iter().map(move |after| (batch, after)));
    let pairs: Vec<_> = pairs.filter(|(batch, after)| batch != after || batch.is_null()).collect();
    let jobs = db.enqueue_many(pairs.iter().map(|(batch, after)| json!({"batch": batch, "after_batch": after}))).await;
    for (job, (batch, after)) in jobs.into_iter().zip(pairs) {
        let text = |name: &Value| if name.is_number() { json!(name.to_string()) } else { name.clone() };
        let state = if after.is_null() { "queued" } else { "blocked" };
        assert_shows(&db.job(job).await, &json!({"batch": text(batch), "after_batch": text(after), "state": state}));
    }
}

#[tokio::test]
async fn a_schedules_job_takes_no_batch() {
    let db = Db::new().await;
    for (key, value) in [("batch", "b"), ("after_batch", "b"), ("run_if", "ended")] {
        let schedule = json!({"name": "s", "cron": "@daily", "job": {"kind": "task", key: value}});
        db.refuses_call("put_schedule", schedule).await.is(BAD_ARGUMENT, key);
    }
}

#[tokio::test]
async fn a_missing_name_is_not_all_jobs_and_an_unknown_batch_is_empty() {
    let db = Db::new().await;
    members(&db, 1).await;
    for function in ["batch", "batch_results", "cancel_batch"] {
        db.refuses(format!("select slotwise.{function}(null)")).await.is(BAD_ARGUMENT, "is missing");
    }
    db.refuses_call("batch_results", json!({"batch": "b", "max_count": 0})).await.is(BAD_ARGUMENT, "max_count");
    db.refuses_call("batch", json!({"name": "c"})).await.is(UNKNOWN, "batch \"c\"");
    assert_eq!(db.call("cancel_batch", json!({"name": "c"})).await, 0);
    for (batch, after, rows) in [("c", 0, 0), ("b", i64::MIN + 1, 1), ("b", i64::MAX, 0)] {
        assert_eq!(db.call_rows("batch_results", json!({"batch": batch, "after": after})).await.len(), rows);
    }
}
