//! `slotwise run --array`

use super::*;

async fn accepting(db: &Db, slots: u32) -> SqlWorker {
    db.worker("a", json!({"kinds": ["slotwise.command"], "slots": slots})).await
}

#[tokio::test]
async fn each_command_sees_its_index_and_a_client_gets_every_log_and_the_first_failure() {
    let db = Db::new().await;
    let url = db.url_with_access("client", "client").await;
    let worker = db.slotwise(&["worker", "--accept-commands", "--slots", "4"]).env("SLOTWISE_INDEX", "inherited");
    let _fleet = [db.spawn(&["scheduler"]), worker.spawn()];
    let run = |flags: &[&str], script| {
        db.slotwise(&["run"]).args(flags).args(["--", "sh", "-c", script]).env("DATABASE_URL", &url)
    };

    let script = r#"printf "$SLOTWISE_INDEX of $SLOTWISE_BATCH"; exit $((SLOTWISE_INDEX > 5 ? SLOTWISE_INDEX : 0))"#;
    let finished = run(&["--array", "1,3,5-9:2%2", "--batch", "b"], script).finish().await;
    assert_exits(&finished, 7, "2 of 5 jobs in batch b did not complete, at index 7,9");
    assert!(finished.stderr.contains("Index 9 (job 5) failed: exit status 9\n"), "{finished:?}");
    let mut lines = Vec::from_iter(finished.stdout.lines());
    lines.sort_unstable();
    assert_eq!(lines, [1, 3, 5, 7, 9].map(|index| format!("[{index}] {index} of b")));

    // The earlier failures of the batch are not this array's.
    assert_eq!(run(&["--array", "0", "--batch", "b"], script).succeeds().await.stdout, "[0] 0 of b\n");
    let waiter = run(
        &["--after-batch", "b", "--run-if", "ended"],
        r#"echo "<$SLOTWISE_INDEX$SLOTWISE_BATCH> $SLOTWISE_AFTER_BATCH""#,
    );
    assert_eq!(waiter.succeeds().await.stdout, "<> b\n");
    let gang = run(&["--array", "4", "--gang", "2"], "echo $RANK").succeeds().await.stdout;
    assert!(gang.contains("[4.0] 0\n") && gang.contains("[4.1] 1\n"), "{gang}");
}

#[tokio::test]
async fn detached_it_prints_the_batch_of_which_only_so_many_run() {
    let db = Db::new().await;
    let worker = accepting(&db, 9).await;
    let send = ["run", "--array", "10-19%3", "--detach", "--", "ls"];
    let (first, second) = (db.run(&send).await.stdout, db.run(&send).await.stdout);
    db.round().await;
    assert_eq!(worker.held().await[0]["payload"], json!({"argv": ["ls"], "index": 10}));
    for name in [first, second] {
        let batch = db.call("batch", json!({"name": name.trim_end()})).await;
        assert_eq!(json!([batch["total"], batch["running"]]), json!([10, 3]));
    }
}

#[tokio::test]
async fn what_cannot_be_meant_is_refused_by_name_and_stores_nothing() {
    let db = Db::new().await;
    for (flags, naming) in [
        (&["-1"][..], "--array"),
        (&["0-2000000000"], "at most 100000 jobs"),
        (&["0-9", "--unique-key", "k"], "--unique-key"),
        (&["0-9%2", "--concurrency-key", "k"], "--concurrency-key"),
        (&["0-9%2", "--concurrency-limit", "5"], "--concurrency-limit"),
        (&["0-9", "--batch", "b", "--after-batch", "b"], "after_batch"),
    ] {
        let error = db.slotwise(&["run", "--array"]).args(flags).args(["--", "true"]).fails().await;
        assert!(error.contains(naming), "{error}");
    }
    assert_eq!(db.value("select count(*) from slotwise.jobs").await, 0);
}

#[tokio::test]
async fn a_signal_cancels_the_array_and_no_other_job_of_its_batch() {
    for flags in [&[][..], &["--batch", "shared"]] {
        let db = Db::new().await;
        let (worker, other) = (accepting(&db, 1).await, db.enqueue(json!({"batch": "shared"})).await);
        let url = db.url_with_access("client", "client").await;
        let run = db
            .slotwise(&["run", "--array", "1-700"])
            .args(flags)
            .args(["--", "train"])
            .env("DATABASE_URL", url)
            .spawn();
        run.logs("Enqueued 700 jobs").await;
        db.round().await;
        let held = worker.only_held().await;
        run.press_ctrl_c();
        eventually_eq(async || worker.heartbeat().await["stop"].take(), json!([held["assignment"]])).await;
        write_log(&worker, &held, "saving\n").await;
        prints(&run, "[1] saving\n").await;
        worker.fail(&held, "stopped").await;
        assert_exits(&run.finish().await, 130, "at index 1-700");
        assert_eq!((db.count("cancelled").await, db.state(other).await), (700, json!("queued")));
    }
}

#[tokio::test]
async fn no_line_is_lost_among_more_jobs_and_chunks_than_one_read_takes() {
    let db = Db::new().await;
    let worker = accepting(&db, 250).await;
    let run = db.spawn(&["run", "--array", "1-250", "--", "train"]);
    run.logs("Enqueued").await;
    db.round().await;
    db.execute(format!(
        "select count(slotwise.append_log('{0}', assignment, line || E'\\n'))
         from slotwise.receive('{0}'), generate_series(1, case job_id when 2 then 450 else 3 end) as line;
         select count(slotwise.complete('{0}', assignment)) from slotwise.receive('{0}')",
        worker.id.as_str().unwrap()
    ))
    .await;
    let finished = run.finish().await;
    assert_exits(&finished, 0, "");
    for index in 1..=250 {
        let label = format!("[{index}] ");
        let lines = finished.stdout.lines().filter_map(|line| line.strip_prefix(&label)?.parse().ok());
        assert_eq!(Vec::<u32>::from_iter(lines), Vec::from_iter(1..=if index == 2 { 450 } else { 3 }), "{label}");
    }
}
