//! A command's outputs in its job's log.

use std::fs;

use super::*;

#[tokio::test]
async fn both_outputs_show_while_the_command_runs_with_split_characters_whole() {
    let directory = tempfile::tempdir().unwrap();
    let script = r#"after() { until [ -e "$STEPS/$1" ]; do sleep 0.05; done; }
        printf 'out \303'; after 1; echo err >&2; after 2; printf '\251\0\303'"#;
    let db = Db::new().await;
    let _processes = [script_worker(&db, &[], script).env("STEPS", directory.path()).spawn(), db.spawn(&["scheduler"])];
    let id = db.enqueue(json!({})).await;
    for (step, so_far) in [("1", "out "), ("2", "out err\n")] {
        eventually_eq(async || log_of(&db, id).await, so_far).await;
        fs::write(directory.path().join(step), "").unwrap();
    }
    assert_eq!(finished(&db, id).await["result"], "out é\u{fffd}\u{fffd}");
    assert_eq!(log_of(&db, id).await, "out err\né\u{fffd}\u{fffd}");
}

#[tokio::test]
async fn without_a_result_the_outputs_keep_their_order_also_when_the_command_fails() {
    let script = "for n in $(seq 500); do echo out $n; echo err $n >&2; done; exit 3";
    let (db, _processes) = working(&["--result", "none"], script).await;
    let id = db.enqueue(json!({"max_attempts": 1})).await;
    assert!(assert_fails(&db, id, "exit status: 3").await["error"].as_str().unwrap().ends_with("err 500"));
    assert_eq!(log_of(&db, id).await, String::from_iter((1..=500).map(|n| format!("out {n}\nerr {n}\n"))));
}

#[tokio::test]
async fn twenty_megabytes_keep_their_start_and_end_and_fail_only_as_a_result() {
    for (result, state) in [("none", "completed"), ("stdout", "failed")] {
        let script = "echo first; yes 'a line of some length' | head -c 20000000; echo last";
        let (db, _processes) = working(&["--result", result], script).await;
        let id = db.enqueue(json!({})).await;
        let job = finished(&db, id).await;
        assert_eq!(json!([job["state"], job["result"], job["attempt"]]), json!([state, null, 1]));
        let log = log_of(&db, id).await;
        assert!(log.starts_with("first\n") && log.ends_with("last\n") && log.len() < (4 << 20) + 1000, "{}", log.len());
    }
}

#[tokio::test]
async fn the_attempt_has_the_exit_status_that_a_shell_would_give() {
    let (db, _processes) = working(&["--accept-commands"], "true").await;
    for (argv, status, log) in [
        (json!(["true"]), 0, ""),
        (json!(["sh", "-c", "exit 7"]), 7, ""),
        (json!(["sh", "-c", "kill -9 $$"]), 137, ""),
        (json!(["no-such-program"]), 127, "cannot run \"no-such-program\""),
        (json!(["/dev/null"]), 126, "Permission denied"),
    ] {
        let id = db.enqueue(json!({"kind": "slotwise.command", "payload": {"argv": argv}, "max_attempts": 1})).await;
        finished(&db, id).await;
        assert_eq!(db.value(format!("select exit_status from slotwise.attempts where job_id = {id}")).await, status);
        assert!(log_of(&db, id).await.contains(log));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "prints gigabytes"]
async fn a_gigabyte_of_output_grows_the_worker_by_at_most_64_mib() {
    let kib = |worker: &Process, field: &str| -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", worker.pid())).unwrap();
        status.split(field).nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    for (result, redirection, state) in
        [("none", "", "completed"), ("stdout", "", "failed"), ("stdout", ">&2", "completed")]
    {
        let part = format!("yes 'a line of some length' | head -c $bytes {redirection}");
        let script = format!("read bytes; for n in $(seq 8); do {part}; slotwise progress $n; done");
        let (db, [worker, _scheduler]) = working(&["--result", result], &script).await;
        result_of(&db, json!({"payload": 1})).await;
        let idle = kib(&worker, "VmRSS:");
        let id = db.enqueue(json!({"payload": 128 << 20})).await;
        // Part by part, since an unoptimised build may outlast one wait.
        for part in 1..=8 {
            eventually(async || db.job(id).await["progress"].as_u64() >= Some(part)).await;
        }
        assert_eq!(finished(&db, id).await["state"], state);
        let growth = kib(&worker, "VmHWM:") - idle;
        println!("--result {result} {redirection}: {growth} KiB above {idle} KiB");
        assert!(growth <= 64 << 10);
    }
}
