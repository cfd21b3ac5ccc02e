//! What `explain` advises.

use super::*;

/// Waits for this reason and for a remedy that has this phrase, and returns the remedy as the command line prints it.
async fn remedy(db: &Db, job: i64, reason: &str, saying: &str) -> String {
    let seen = async || {
        let explanation = db.explain(job).await;
        let remedy = explanation["remedy"].as_str().unwrap_or_default();
        json!([explanation["reason"], if remedy.contains(saying) { saying } else { remedy }])
    };
    eventually_eq(seen, json!([reason, saying])).await;
    let printed = db.run(&["explain", &job.to_string()]).await.stdout;
    printed.lines().find_map(|line| line.strip_prefix("remedy")).unwrap().trim().to_owned()
}

/// A queue and its pool, both with an awkward name.
async fn awkward_queue(db: &Db, settings: Value) {
    db.call("configure_queue", merged(json!({"queue": AWKWARD, "pool": AWKWARD}), settings)).await;
}

#[tokio::test]
async fn a_pause_no_scheduler_and_no_worker() {
    let db = Db::new().await;
    awkward_queue(&db, json!({})).await;
    db.call("pause_queue", json!({"queue": AWKWARD})).await;
    let job = db.enqueue(json!({"queue": AWKWARD, "kind": AWKWARD})).await;
    apply(&db, &remedy(&db, job, "paused", "resume-queue").await).await;
    let _scheduler = start(&db, &remedy(&db, job, "no_scheduler", "scheduler").await);
    let _worker = start(&db, &remedy(&db, job, "no_worker", "worker").await);
    reaches(&db, job, "completed").await;
}

#[tokio::test]
async fn labels_size_and_a_busy_fleet() {
    let db = Db::new().await;
    let (_scheduler, _small) = (scheduler(&db).await, db.worker("small", json!({})).await);
    let jobs = db.enqueue_many(vec![json!({"requires": "gpu", "slots": 2}); 4]).await;
    remedy(&db, jobs[0], "labels", "set-labels").await;
    db.run(&["set-labels", "small", "gpu=1"]).await;
    apply(&db, &remedy(&db, jobs[3], "too_large", "start workers").await).await;
    assert_eq!(db.state(jobs[3]).await, "cancelled");

    let large = json!({"slots": 2, "labels": {"gpu": 1}});
    let first = db.worker("first", large.clone()).await;
    reaches(&db, jobs[0], "running").await;
    remedy(&db, jobs[1], "busy", "wait for running jobs to end, or start more workers").await;
    let _second = db.worker("second", large).await;
    reaches(&db, jobs[1], "running").await;
    first.complete_all().await;
    reaches(&db, jobs[2], "running").await;
}

#[tokio::test]
async fn the_limits_of_a_queue() {
    for (limit, settings) in [
        ("concurrency_limit", json!({"concurrency_limit": 1})),
        ("rate_limit", json!({"rate_limit": 1, "rate_period": "1 day"})),
        ("quota", json!({"max_resources": {"slots": 1}})),
        ("quota", json!({"tenant_max_resources": {"slots": 1}})),
        ("quota", json!({"guarantee": {"slots": 1}})),
    ] {
        let db = Db::new().await;
        awkward_queue(&db, settings).await;
        let (_scheduler, _worker) = (scheduler(&db).await, db.worker("a", json!({"slots": 2, "pool": AWKWARD})).await);
        // The key has room, so its remedy would not help.
        let jobs =
            db.enqueue_many(vec![json!({"queue": AWKWARD, "concurrency_key": "k", "concurrency_limit": 5}); 2]).await;
        apply(&db, &remedy(&db, jobs[1], limit, "configure-queue").await).await;
        reaches(&db, jobs[1], "running").await;
    }
}

#[tokio::test]
async fn a_concurrency_key() {
    let db = Db::new().await;
    let (_scheduler, worker) = (scheduler(&db).await, db.worker("a", json!({"slots": 3})).await);
    let jobs =
        db.enqueue_many([json!({}), json!({"concurrency_key": AWKWARD}), json!({"concurrency_key": AWKWARD})]).await;
    apply(&db, &remedy(&db, jobs[2], "concurrency_limit", &format!("slotwise cancel {}", jobs[1])).await).await;
    assert_says(db.explain(jobs[1]).await["detail"].as_str().unwrap(), &["told to stop as cancelled"]);
    assert!(worker.fail(&json!({"assignment": worker.heartbeat().await["stop"][0]}), "stopped").await);
    reaches(&db, jobs[2], "running").await;
}

#[tokio::test]
async fn drained_workers_for_a_job_a_gang_and_a_home() {
    for (job, reason) in [
        (json!({"slots": 2}), "busy"),
        (json!({"gang": 2, "gang_spread": true}), "busy"),
        (json!({"sticky_worker": AWKWARD, "sticky": "hard"}), "sticky"),
    ] {
        let db = Db::new().await;
        let _workers = [db.worker(AWKWARD, json!({"slots": 2})).await, db.worker("small", json!({})).await];
        db.call("drain_worker", json!({"name": AWKWARD})).await;
        let (_scheduler, job) = (scheduler(&db).await, db.enqueue(job).await);
        apply(&db, &remedy(&db, job, reason, "slotwise resume").await).await;
        reaches(&db, job, "running").await;
    }
}

#[tokio::test]
async fn a_silent_worker_with_a_running_job_and_a_waiting_one() {
    let db = Db::new().await;
    let (_scheduler, silent) = (scheduler(&db).await, db.worker(AWKWARD, json!({})).await);
    let jobs = db.enqueue_many(vec![json!({}); 2]).await;
    reaches(&db, jobs[0], "running").await;
    silent.go_silent().await;
    db.call("configure_pool", json!({"pool": "default", "unhealthy_after": "2 s", "evict_after": "1 hour"})).await;
    remedy(&db, jobs[1], "busy", "is silent; restart it, or start another").await;
    let other = db.worker("other", json!({"slots": 2})).await;
    reaches(&db, jobs[1], "running").await;
    apply(&db, &remedy(&db, jobs[0], "running", "slotwise evict").await).await;
    eventually_eq(async || other.held_jobs().await, jobs).await;
}

#[tokio::test]
async fn a_worker_that_has_asked_for_a_pause() {
    for starts_another in [false, true] {
        let db = Db::new().await;
        let (worker, job) = (db.worker(AWKWARD, json!({})).await, db.enqueue(json!({})).await);
        db.round().await;
        assert!(worker.report("release", &worker.only_held().await, json!({"backpressure": true})).await);
        // The test says when the pause ends, and not the clock.
        db.execute("update slotwise.backpressure set until = now() + interval '1 hour'").await;
        let _scheduler = scheduler(&db).await;
        remedy(&db, job, "busy", "has asked for a pause; wait for that to end, or start another").await;
        if starts_another {
            next_held(&db.worker("other", json!({})).await).await;
        } else {
            db.execute("update slotwise.backpressure set until = now()").await;
            next_held(&worker).await;
        }
    }
}

#[tokio::test]
async fn a_command_can_be_pasted_from_a_narrow_terminal_whatever_its_names_hold() {
    let db = Db::new().await;
    for queue in [AWKWARD.to_owned(), "long ".repeat(20), format!("{AWKWARD}\n\t\u{1b}1\u{202e}\n")] {
        db.call("pause_queue", json!({"queue": queue})).await;
        let job = db.enqueue(json!({"queue": queue})).await;
        let printed = db.slotwise(&["explain", &job.to_string()]).env("COLUMNS", "40").succeeds().await.stdout;
        let last_line = printed.lines().last().unwrap();
        pasted_into("bash", &db, last_line).env("LC_ALL", "C.UTF-8").succeeds().await;
        assert_eq!(db.explain(job).await["reason"], "no_scheduler", "{last_line}");
    }
}

#[tokio::test]
async fn room_that_a_daemon_holds() {
    for (job, reason) in [(json!({}), "busy"), (json!({"sticky_worker": "a", "sticky": "hard"}), "sticky")] {
        let db = Db::new().await;
        let (_scheduler, worker) = (scheduler(&db).await, db.worker("a", json!({})).await);
        db.call("put_daemon", json!({"name": AWKWARD, "kind": KIND})).await;
        let (run, job) = (next_held(&worker).await, db.enqueue(job).await);
        apply(&db, &remedy(&db, job, reason, "stop-daemon").await).await;
        eventually_eq(async || worker.heartbeat().await["stop"].take(), json!([run["assignment"]])).await;
        assert!(worker.fail(&run, "stopped").await);
        reaches(&db, job, "running").await;
    }
}

#[tokio::test]
async fn a_named_worker_that_is_offline_full_or_unfit() {
    let db = Db::new().await;
    let (_scheduler, _other) = (scheduler(&db).await, db.worker("other", json!({"slots": 2})).await);
    let pinned = |worker: &str, slots: u32| json!({"sticky_worker": worker, "sticky": "hard", "slots": slots});
    let job = db.enqueue(pinned(AWKWARD, 1)).await;
    let _started = start(&db, &remedy(&db, job, "sticky", "slotwise worker").await);
    reaches(&db, job, "completed").await;

    let home = db.worker("home", json!({})).await;
    let jobs = db.enqueue_many([1, 1, 2, 2].map(|slots| pinned("home", slots))).await;
    assert_eq!(remedy(&db, jobs[1], "sticky", "wait").await, "wait for room on that worker");
    home.complete_all().await;
    reaches(&db, jobs[1], "running").await;
    home.complete_all().await;
    apply(&db, &remedy(&db, jobs[2], "sticky", "restart that worker").await).await;
    assert_eq!(db.state(jobs[2]).await, "cancelled");
    let _restarted = db.worker("home", json!({"slots": 2})).await;
    reaches(&db, jobs[3], "running").await;
}

#[tokio::test]
async fn the_home_of_a_key_that_is_full_unfit_or_offline() {
    for saying in ["wait for room", "restart that worker", "start that worker or"] {
        let db = Db::new().await;
        awkward_queue(&db, json!({})).await;
        let (_scheduler, home) = (scheduler(&db).await, db.worker("home", json!({"pool": AWKWARD})).await);
        let job = json!({"queue": AWKWARD, "sticky_key": AWKWARD, "sticky": "hard", "max_attempts": 1});
        db.enqueue(job.clone()).await;
        next_held(&home).await;
        let _other = db.worker("other", json!({"pool": AWKWARD, "slots": 2})).await;
        if saying.starts_with("start") {
            db.call("evict_worker", json!({"name": "home"})).await;
        }
        let job = db.enqueue(merged(job, json!({"slots": if saying.starts_with("restart") { 2 } else { 1 }}))).await;
        apply(&db, &remedy(&db, job, "sticky", saying).await).await;
        eventually_eq(async || db.placed(&[job]).await, ["other"]).await;
    }
}

#[tokio::test]
async fn a_parent_that_runs_and_then_fails() {
    let db = Db::new().await;
    let (_scheduler, worker) = (scheduler(&db).await, db.worker("a", json!({})).await);
    let parent = db.enqueue(json!({"max_attempts": 1})).await;
    let (child, held) = (db.enqueue(json!({"depends_on": [parent]})).await, next_held(&worker).await);
    let advised = remedy(&db, child, "depends_on", "explain").await;
    assert_says(&pasted(&db, command_in(&advised)).succeeds().await.stdout, &["runs on a"]);

    assert!(worker.fail(&held, "no").await);
    remedy(&db, child, "cancelled", &format!("job {parent}, which it depends on, ended failed; retry that one first"))
        .await;
    apply(&db, &remedy(&db, parent, "failed", "retry").await).await;
    apply(&db, &remedy(&db, child, "cancelled", "run: slotwise retry").await).await;
    assert!(worker.complete(&next_held(&worker).await).await);
    reaches(&db, child, "running").await;
}

#[tokio::test]
async fn the_failed_run_of_a_daemon() {
    for restart in ["always", "never"] {
        let db = Db::new().await;
        let (_scheduler, worker) = (scheduler(&db).await, db.worker("a", json!({})).await);
        let daemon = json!({"name": AWKWARD, "kind": KIND, "restart": restart});
        db.call("put_daemon", daemon.clone()).await;
        let run = next_held(&worker).await;
        assert!(worker.fail(&run, "no").await);
        let advised = remedy(&db, run["job_id"].as_i64().unwrap(), "failed", "by itself").await;
        assert!(!advised.contains("retry"), "{advised}");
        if restart == "never" {
            apply(&db, &advised).await;
            db.call("put_daemon", daemon).await;
        }
        next_held(&worker).await;
    }
}

#[tokio::test]
async fn only_a_job_that_had_an_error_is_said_to_have_one() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    let delayed = json!({"delay": "1 day"});
    let jobs = db.enqueue_many([json!({}), json!({"retry_delay": "1 hour"}), delayed.clone(), delayed]).await;
    db.round().await;
    let held = worker.held().await;
    assert!(worker.complete(&held[0]).await && worker.fail(&held[1], "no disk").await);
    db.call("cancel", json!({"job_id": jobs[3]})).await;
    for (job, failed) in jobs.into_iter().zip([false, true, false, false]) {
        let detail = db.explain(job).await["detail"].to_string();
        assert!(!detail.contains("null") && detail.contains("error") == failed, "{detail}");
    }
}
