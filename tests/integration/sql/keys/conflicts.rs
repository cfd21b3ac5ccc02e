//! `on_conflict`: what an enqueue does to the job that holds its unique key.

use super::*;

const EDITS: [&str; 2] = ["update", "replace"];
const TRY_AGAIN: &str = "40001";

fn keyed(arguments: Value) -> Value {
    eager(merged(json!({"kind": "task", "unique_key": "document"}), arguments))
}

fn edit(word: &str, payload: i64) -> Value {
    keyed(json!({"on_conflict": word, "payload": payload}))
}

fn edit_at(word: &str, payload: i64, year: u32) -> Value {
    merged(edit(word, payload), json!({"run_at": format!("{year}-01-01T00:00:00Z")}))
}

async fn year_due(db: &Db, id: i64) -> Value {
    db.value(format!("select extract(year from run_at at time zone 'UTC')::int from slotwise.jobs where id = {id}"))
        .await
}

async fn snapshot(db: &Db) -> Sql {
    let caller = db.connect().await;
    caller.execute("begin isolation level repeatable read; select 1").await;
    caller
}

#[tokio::test]
async fn each_word_changes_only_what_it_names() {
    for until in ["finished", "started"] {
        let db = Db::new().await;
        let first = json!({"unique_until": until, "metadata": "first", "priority": 1});
        let holder = db.enqueue(merged(edit_at("keep", 1, 2101), first)).await;
        let steps = [("keep", 2, 1, 2101), ("update", 3, 3, 2101), ("replace", 4, 4, 2104), ("update", 5, 5, 2104)];
        for (word, given, payload, year) in steps {
            let job = merged(edit_at(word, given, 2100 + given as u32), json!({"metadata": given, "priority": 9}));
            assert_eq!(db.enqueue(job).await, holder);
            let metadata = if word == "keep" { json!("first") } else { json!(given) };
            let shown = json!({"payload": payload, "metadata": metadata, "priority": 1, "unique_until": until});
            assert_shows(&db.job(holder).await, &shown);
            assert_eq!(year_due(&db, holder).await, year);
        }
        db.enqueue(keyed(json!({"on_conflict": "replace"}))).await;
        assert_shows(&db.job(holder).await, &json!({"state": "queued", "payload": {}, "metadata": null}));
    }
}

#[tokio::test]
async fn what_cannot_be_meant_is_refused_by_name() {
    let db = Db::new().await;
    let keyless = |word| (json!({"kind": "task", "on_conflict": word}), "on_conflict needs unique_key");
    for (job, cause) in [keyless("update"), keyless("replace"), (edit("merge", 1), "on_conflict")] {
        db.refuses_call("enqueue", job.clone()).await.is(BAD_ARGUMENT, cause);
        let list = json!({"jobs": [edit("update", 1), job]});
        db.refuses_call("enqueue_many", list).await.is(BAD_ARGUMENT, &format!("jobs[1]: {cause}"));
        let schedule = json!({"name": "s", "cron": "* * * * *", "job": job});
        db.refuses_call("put_schedule", schedule).await.is(BAD_ARGUMENT, cause);
    }
    assert_eq!(db.value("select count(*) from slotwise.jobs").await, 0);
}

#[tokio::test]
async fn replace_moves_a_queued_job_out_of_reach_and_back() {
    let db = Db::new().await;
    let holder = db.enqueue(edit("replace", 1)).await;
    db.enqueue(edit_at("replace", 2, 2100)).await;
    let worker = db.worker("a", json!({})).await;
    let _replica = replica(&db);
    let behind = db.enqueue(json!({})).await;
    assert_eq!(next_held(&worker).await["job_id"], behind);
    worker.complete_all().await;
    db.enqueue(edit("replace", 3)).await;
    assert_shows(&next_held(&worker).await, &json!({"job_id": holder, "payload": 3}));
}

#[tokio::test]
async fn a_job_that_waits_for_a_retry_is_edited_and_loses_its_checkpoints() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let holder = db.enqueue(keyed(json!({"retry_delay": "1 hour"}))).await;
    db.round().await;
    let held = worker.only_held().await;
    assert!(worker.report("save_checkpoint", &held, json!({"name": "step", "value": 1})).await);
    assert!(worker.fail(&held, "once").await);

    assert_eq!(db.enqueue(edit("update", 2)).await, holder);
    assert_shows(&db.job(holder).await, &json!({"state": "scheduled", "payload": 2}));
    assert!(db.call_rows("checkpoints", json!({"job_id": holder})).await.is_empty());
    assert_eq!(db.enqueue(edit_at("replace", 3, 2100)).await, holder);
    assert_eq!(year_due(&db, holder).await, 2100);
    db.enqueue(edit("replace", 4)).await;
    db.round().await;
    assert_shows(
        &worker.only_held().await,
        &json!({"job_id": holder, "payload": 4, "attempt": 2, "attempts_left": 18}),
    );
}

#[tokio::test]
async fn a_blocked_job_is_edited_and_still_waits_for_its_parent() {
    for word in EDITS {
        let db = Db::new().await;
        let worker = db.worker("a", json!({"slots": 2})).await;
        let parent = db.enqueue(json!({})).await;
        let holder = db.enqueue(keyed(json!({"depends_on": [parent]}))).await;
        assert_eq!(db.enqueue(edit(word, 2)).await, holder);
        db.round().await;
        assert_eq!(worker.complete_all().await, [parent]);
        db.round().await;
        assert_shows(&worker.only_held().await, &json!({"job_id": holder, "payload": 2}));
    }
}

#[tokio::test]
async fn a_running_holder_passes_its_key_on_and_never_regains_it() {
    for (word, until) in [("update", "finished"), ("replace", "finished"), ("update", "started")] {
        let db = Db::new().await;
        let worker = db.worker("a", json!({"slots": 2})).await;
        let old = db.enqueue(keyed(json!({"payload": 1, "unique_until": until}))).await;
        db.round().await;
        let new = db.enqueue(edit(word, 2)).await;
        db.round().await;
        let held = worker.held().await;
        assert_eq!(json!([held[0]["payload"], held[1]["payload"], held[1]["job_id"]]), json!([1, 2, new]));
        assert!(worker.complete(&held[1]).await);

        let assert_is_free = async || {
            for word in ["keep", word] {
                let next = db.enqueue(edit_at(word, 3, 2100)).await;
                assert!(next > new && operate(&db, "cancel", next).await);
            }
        };
        for (report, arguments) in [("fail", json!({"error": "once"})), ("release", json!({}))] {
            assert!(worker.report(report, &worker.only_held().await, arguments).await);
            assert_is_free().await;
            db.round().await;
        }
        give_up(&worker).await;
        let rival = db.enqueue(edit_at("keep", 3, 2100)).await;
        assert_eq!(db.call("explain_retry", json!({"job_id": old})).await, Value::Null);
        assert!(operate(&db, "retry", old).await && operate(&db, "cancel", rival).await);
        assert_is_free().await;
        assert_shows(&db.job(old).await, &json!({"state": "queued", "payload": 1}));
    }
}

#[tokio::test]
async fn a_retry_in_bulk_brings_back_the_last_edit() {
    let (first, last) = (["queued", "cancelled"], ["cancelled", "queued"]);
    for (words, wanted) in [(["keep", "keep"], first), (["keep", "update"], last), (["replace", "replace"], last)] {
        let db = Db::new().await;
        let mut jobs = Vec::new();
        for word in words {
            jobs.push(db.enqueue(merged(edit(word, 1), json!({"batch": "edits"}))).await);
            assert_eq!(db.call("cancel_batch", json!({"name": "edits"})).await, 1);
        }
        assert_eq!(db.call("retry_jobs", json!({"batch": "edits"})).await, 1);
        assert_eq!(states(&db, &jobs).await, wanted);
    }
}

#[tokio::test]
async fn a_gang_is_edited_whole_and_runs_until_it_is_settled() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    let gang = db.enqueue(keyed(json!({"gang": 2}))).await;
    let editor = db.begin().await;
    assert_eq!(editor.enqueue(edit("update", 2)).await, gang);
    db.round().await;
    assert_eq!(worker.held_jobs().await, NO_JOBS);
    editor.commit().await;
    db.round().await;
    assert_eq!(Vec::from_iter(worker.held().await.iter().map(|member| member["payload"].clone())), [2, 2]);
    worker.complete_all().await;
    assert!(db.enqueue(edit("replace", 3)).await > gang);
}

#[tokio::test]
async fn an_edited_job_starts_only_after_its_editor_and_holds_up_no_other() {
    for (word, ending, payload) in [("update", "commit", 2), ("replace", "commit", 2), ("replace", "rollback", 1)] {
        for delay in ["0", "200 ms"] {
            let db = Db::new().await;
            let holder = db.enqueue(keyed(json!({"payload": 1, "delay": delay}))).await;
            let editor = db.begin().await;
            assert_eq!(editor.enqueue(edit(word, 2)).await, holder);
            let worker = db.worker("a", json!({})).await;
            let _replica = replica(&db);
            let behind = db.enqueue(json!({"delay": delay})).await;
            assert_eq!(next_held(&worker).await["job_id"], behind);
            worker.complete_all().await;
            editor.execute(ending).await;
            assert_shows(&next_held(&worker).await, &json!({"job_id": holder, "payload": payload}));
        }
    }
}

#[tokio::test]
async fn an_open_transaction_that_takes_a_key_holds_up_no_report() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let old = db.enqueue(edit("update", 1)).await;
    db.round().await;
    let editor = db.begin().await;
    assert!(editor.enqueue(edit("update", 2)).await > old);
    assert!(worker.fail(&worker.only_held().await, "once").await);
    db.round().await;
    assert_eq!(worker.held_jobs().await, [old]);
    editor.rollback().await;
    assert_eq!(db.enqueue(edit("keep", 3)).await, old);
}

#[tokio::test]
async fn a_job_that_is_being_cancelled_holds_no_key() {
    for word in ["keep", "update", "replace"] {
        let db = Db::new().await;
        let _worker = db.worker("a", json!({})).await;
        let running = db.enqueue(edit("keep", 1)).await;
        db.round().await;
        let stale = snapshot(&db).await;
        assert!(operate(&db, "cancel", running).await);
        stale.refuses_call("enqueue", edit(word, 2)).await.is(TRY_AGAIN, "");
        stale.rollback().await;
        let waiting = db.enqueue(edit(word, 2)).await;
        assert!(waiting > running);

        // A job that is locked gets a request, and waits on. Only an edit waits for that lock.
        let editor = db.begin().await;
        editor.enqueue(edit("update", 3)).await;
        let cancel = async || assert!(operate(&db, "cancel", waiting).await);
        let last = if word == "keep" {
            cancel().await;
            editor.commit().await;
            db.enqueue(edit(word, 4)).await
        } else {
            let meanwhile = async {
                someone_waits(&db).await;
                cancel().await;
                editor.commit().await;
            };
            tokio::join!(db.enqueue(edit(word, 4)), meanwhile).0
        };
        assert!(last > waiting);
        db.round().await;
        assert_eq!(states(&db, &[waiting, last]).await, ["cancelled", "queued"]);
    }
}

#[tokio::test]
async fn an_edit_waits_to_see_what_an_open_transaction_does_to_the_holder() {
    let changes =
        [("cancel", json!({})), ("update_job", json!({"priority": 5})), ("update_job", json!({"delay": "1 day"}))];
    for word in EDITS {
        for (function, arguments) in changes.clone() {
            let db = Db::new().await;
            let holder = db.enqueue(edit("keep", 1)).await;
            let other = db.begin().await;
            other.call(function, merged(json!({"job_id": holder}), arguments)).await;
            let (edited, ()) = tokio::join!(db.enqueue(edit(word, 2)), async {
                someone_waits(&db).await;
                other.commit().await;
            });
            assert_eq!(edited == holder, function == "update_job");
            assert_shows(&db.job(edited).await, &json!({"payload": 2, "finished_at": null}));
        }
    }
}

#[tokio::test]
async fn replace_moves_the_expiry_and_no_edit_goes_to_a_job_past_it() {
    let db = Db::new().await;
    let in_an_hour = json!({"schedule_timeout": "1 hour"});
    for word in EDITS {
        let overdue = db.enqueue(merged(edit_at("keep", 1, 2000), in_an_hour.clone())).await;
        let holder = db.enqueue(merged(edit(word, 2), in_an_hour.clone())).await;
        assert_eq!(states(&db, &[overdue, holder]).await, ["expired", "queued"]);
        assert_eq!(db.enqueue(edit_at("replace", 3, 2000)).await, holder);
        db.round().await;
        assert_eq!(db.state(holder).await, "expired");
    }
}

#[tokio::test]
async fn an_old_snapshot_edits_no_job_that_has_changed() {
    for word in EDITS {
        let db = Db::new().await;
        let must_try_again = async |caller: Sql| {
            caller.refuses_call("enqueue", edit(word, 9)).await.is(TRY_AGAIN, "");
            caller.rollback().await;
        };
        let holder = db.enqueue(edit("keep", 1)).await;
        let (before_an_edit, editor) = (snapshot(&db).await, snapshot(&db).await);
        assert_eq!(editor.enqueue(edit(word, 2)).await, holder);
        editor.commit().await;
        must_try_again(before_an_edit).await;

        let before_the_start = snapshot(&db).await;
        let worker = db.worker("a", json!({})).await;
        db.round().await;
        must_try_again(before_the_start).await;

        let before_a_failure = snapshot(&db).await;
        assert!(worker.fail(&worker.only_held().await, "once").await);
        must_try_again(before_a_failure).await;

        db.round().await;
        let (before_the_key_passed, editor) = (snapshot(&db).await, snapshot(&db).await);
        assert!(editor.enqueue(edit(word, 3)).await > holder);
        editor.commit().await;
        must_try_again(before_the_key_passed).await;
    }
}

#[tokio::test]
async fn a_list_does_what_its_jobs_would_do_one_by_one() {
    let db = Db::new().await;
    let _worker = db.worker("a", json!({"slots": 100, "kinds": ["running"]})).await;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut jobs = Vec::new();
    for payload in 0..400 {
        let job = edit_at(["keep", "update", "replace"][rng.usize(..3)], payload, 2100 + rng.u32(..2));
        let (kind, key) = (["free", "waiting", "running"][rng.usize(..3)], rng.u32(..25));
        jobs.push(merged(job, json!({"kind": kind, "unique_key": key.to_string(), "metadata": payload})));
    }
    for kind in ["waiting", "running"] {
        db.enqueue_many((0..25).map(|key| json!({"kind": kind, "unique_key": key.to_string()}))).await;
    }
    db.round().await;
    assert_eq!(db.count("running").await, 25);

    let left = "select kind, unique_key, state, payload, metadata, run_at, on_conflict from slotwise.jobs
        order by kind, unique_key, id";
    let one_by_one = db.begin().await;
    let mut created = Vec::new();
    for job in &jobs {
        let id = one_by_one.enqueue(job.clone()).await;
        created.push((id > 50 && !created.iter().any(|&(_, earlier)| earlier == id), id));
    }
    let wanted = one_by_one.rows(left).await;
    one_by_one.rollback().await;

    let answers = db.call_rows("enqueue_many", json!({"jobs": jobs})).await;
    assert_eq!(db.rows(left).await, wanted);
    let shape = |ids: Vec<i64>| Vec::from_iter(ids.iter().map(|id| ids.iter().position(|first| first == id)));
    assert!(answers.iter().map(|row| row["created"] == true).eq(created.iter().map(|job| job.0)));
    assert_eq!(
        shape(answers.iter().map(|row| row["id"].as_i64().unwrap()).collect()),
        shape(created.iter().map(|job| job.1).collect())
    );
}

#[tokio::test]
async fn a_job_that_joins_a_key_joins_no_batch() {
    let db = Db::new().await;
    let waiter = db.enqueue(keyed(json!({"batch": "first", "after_batch": "awaited"}))).await;
    db.enqueue(json!({"batch": "awaited"})).await;
    for word in ["keep", "update", "replace"] {
        let job = merged(edit(word, 2), json!({"batch": "second"}));
        assert_eq!([db.enqueue(job.clone()).await, db.enqueue_many([job]).await[0]], [waiter; 2]);
    }
    assert_shows(&db.job(waiter).await, &json!({"state": "blocked", "batch": "first", "payload": 2}));
    assert_eq!(db.column("select name || total from slotwise.batches order by 1").await, ["awaited1", "first1"]);

    let worker = db.worker("a", json!({"slots": 2})).await;
    let _replica = replica(&db);
    assert!(worker.complete(&next_held(&worker).await).await);
    assert_eq!(next_held(&worker).await["job_id"], waiter);
    let new = db.enqueue(merged(edit("update", 3), json!({"batch": "second"}))).await;
    assert_eq!(db.job(new).await["batch"], "second");
}

#[tokio::test]
async fn retention_leaves_nothing_of_jobs_that_passed_a_key() {
    let db = Db::new().await;
    configure_queue(&db, json!({"retention": "0"})).await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    for word in ["keep", "update"] {
        db.enqueue(edit(word, 1)).await;
        db.round().await;
    }
    assert_eq!(worker.complete_all().await.len(), 2);
    let left = "select count(*) from (select from slotwise.key_use union all select from slotwise.unique_key) leftover";
    rounds_until(&db, async || db.value(left).await, 0).await;
}
