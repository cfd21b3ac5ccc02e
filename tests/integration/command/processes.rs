//! What becomes of the processes that a command starts.

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

use super::*;

/// A script that has started a child in the background, and waits for it.
struct ScriptWithChild {
    db: Db,
    job: i64,
    directory: TempDir,
    pids: String,
    _scheduler: Process,
}

impl ScriptWithChild {
    async fn start(flags: &[&str], first: &str) -> (Self, Process) {
        let (db, directory) = (Db::new().await, tempfile::tempdir().unwrap());
        let text = format!("{first}\nsleep 600 & echo $$,$! > new; mv new pids; wait");
        let worker = script_worker(&db, flags, &text).current_dir(&directory).spawn();
        let (_scheduler, job) = (db.spawn(&["scheduler"]), db.enqueue(json!({"max_attempts": 1})).await);
        let pids = directory.path().join("pids");
        eventually(async || pids.exists()).await;
        let pids = fs::read_to_string(pids).unwrap().trim().to_owned();
        assert_eq!(living(&pids), 2);
        (Self { db, job, directory, pids, _scheduler }, worker)
    }

    async fn dies(&self) {
        eventually_eq(async || living(&self.pids), 0).await;
    }

    async fn cancel(&self) -> Value {
        self.db.call("cancel", json!({"job_id": self.job})).await;
        finished(&self.db, self.job).await
    }
}

/// How many of these processes exist, other than as zombies.
pub(super) fn living(pids: &str) -> usize {
    let states = Command::new("ps").args(["-o", "stat=", "-p", pids]).output().unwrap().stdout;
    String::from_utf8(states).unwrap().split_whitespace().filter(|state| !state.starts_with('Z')).count()
}

#[tokio::test]
async fn a_stop_sends_sigterm_to_the_whole_group() {
    let cleaner = "(trap 'sleep 0.5; touch cleaned; exit' TERM; touch ready; sleep 600 & wait) &
                   until [ -e ready ]; do sleep 0.01; done";
    let (script, _worker) = ScriptWithChild::start(&["--grace-period", "1h"], cleaner).await;
    assert_eq!(script.cancel().await["state"], "cancelled");
    assert!(script.directory.path().join("cleaned").exists(), "a child has time to clean up");
    script.dies().await;
}

#[tokio::test]
async fn a_group_that_ignores_sigterm_is_killed() {
    let (script, _worker) = ScriptWithChild::start(&["--grace-period", "100ms"], "trap '' TERM").await;
    assert_eq!(script.cancel().await["state"], "cancelled");
    script.dies().await;
}

#[tokio::test]
async fn nothing_outlives_a_worker_that_is_killed() {
    let (script, worker) =
        ScriptWithChild::start(&[], "trap '' TERM HUP; printf %s \"$SLOTWISE_SOCKET\" > socket").await;
    let socket = PathBuf::from(fs::read_to_string(script.directory.path().join("socket")).unwrap());
    assert!(socket.exists());
    worker.stop(Signal::SIGKILL).await;
    script.dies().await;
    eventually(async || !socket.parent().unwrap().exists()).await;
}

#[tokio::test]
async fn a_child_left_behind_neither_holds_up_the_job_nor_survives_it() {
    let (db, _processes) = working(&[], "sleep 600 & echo $!").await;
    let child = result_of(&db, json!({})).await.to_string();
    eventually_eq(async || living(&child), 0).await;
}

#[tokio::test]
async fn ctrl_c_lets_the_command_finish() {
    let (script, worker) = ScriptWithChild::start(&["--grace-period", "1h"], "").await;
    worker.press_ctrl_c();
    worker.logs("shutting down").await;
    let child = script.pids.split_once(',').unwrap().1.parse().unwrap();
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child), Signal::SIGTERM).unwrap();

    assert!(worker.finish().await.status.success());
    assert_eq!(script.db.state(script.job).await, "completed");
}

#[tokio::test]
async fn the_end_of_the_grace_period_or_a_second_signal_releases_the_job() {
    for (grace_period, signals_again) in [("100ms", false), ("1h", true)] {
        let (script, worker) = ScriptWithChild::start(&["--grace-period", grace_period], "").await;
        worker.signal(Signal::SIGTERM);
        worker.logs("shutting down").await;
        if signals_again {
            worker.signal(Signal::SIGTERM);
        }
        assert!(worker.finish().await.status.success());
        assert_eq!(script.db.outcomes(script.job).await, ["released"]);
        assert_eq!(script.db.value("select status from slotwise.workers").await, "offline");
        script.dies().await;
    }
}

#[tokio::test]
async fn a_replaced_worker_ends_its_command_and_says_why() {
    let (script, worker) = ScriptWithChild::start(&[], "").await;
    let _successor = script.db.worker("w", json!({})).await;
    let ended = worker.finish().await;
    assert!(!ended.status.success() && ended.stderr.lines().last().unwrap().contains("replaced"), "{ended:?}");
    script.dies().await;
}

/// Leaves two processes that are in no group or session of the command's, and ignore SIGTERM. One is an orphan.
#[cfg(target_os = "linux")]
const ESCAPE: &str = r#"escape='trap "" TERM HUP; echo $$ >> escaped-$SLOTWISE_JOB_ID; exec sleep 600'
    setsid sh -c "$escape" & (setsid sh -c "$escape" > /dev/null 2>&1 &)
    until [ "$(cat escaped-$SLOTWISE_JOB_ID | wc -l)" = 2 ]; do sleep 0.01; done
    echo $PPID > new-$$; mv new-$$ watchdog-$SLOTWISE_JOB_ID
    until [ -e may-finish-$SLOTWISE_JOB_ID ]; do sleep 0.05; done"#;

#[cfg(target_os = "linux")]
#[tokio::test]
async fn what_leaves_the_group_ends_before_its_job_does_and_other_jobs_go_on() {
    let (db, directory) = (Db::new().await, tempfile::tempdir().unwrap());
    let worker = script_worker(&db, &["--slots", "4", "--kill-after", "100ms"], ESCAPE).current_dir(&directory).spawn();
    let _scheduler = db.spawn(&["scheduler"]);
    let file = |name: &str, job: i64| directory.path().join(format!("{name}-{job}"));
    let escaped = |job| living(&fs::read_to_string(file("escaped", job)).unwrap().trim().replace('\n', ","));
    let jobs = db.enqueue_many(vec![json!({"max_attempts": 1}); 4]).await;
    eventually(async || jobs.iter().all(|job| file("watchdog", *job).exists())).await;
    let [completes, is_cancelled, loses_its_watchdog, loses_its_worker] = jobs[..] else { panic!() };

    fs::write(file("may-finish", completes), "").unwrap();
    assert_eq!((finished(&db, completes).await["state"].take(), escaped(completes)), (json!("completed"), 0));

    assert_eq!(escaped(is_cancelled), 2);
    db.call("cancel", json!({"job_id": is_cancelled})).await;
    assert_eq!((finished(&db, is_cancelled).await["state"].take(), escaped(is_cancelled)), (json!("cancelled"), 0));

    assert_eq!(escaped(loses_its_watchdog), 2);
    let watchdog = fs::read_to_string(file("watchdog", loses_its_watchdog)).unwrap().trim().parse().unwrap();
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(watchdog), Signal::SIGKILL).unwrap();
    let state = finished(&db, loses_its_watchdog).await["state"].take();
    assert_eq!((state, escaped(loses_its_watchdog)), (json!("failed"), 0));

    assert_eq!(escaped(loses_its_worker), 2);
    worker.stop(Signal::SIGKILL).await;
    eventually_eq(async || escaped(loses_its_worker), 0).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_child_that_left_the_group_gets_sigterm_and_its_time_too() {
    let cleaner =
        "setsid sh -c \"trap 'sleep 0.5; touch cleaned; exit' TERM; touch ready; sleep 600 & wait\" > /dev/null 2>&1 &
                   until [ -e ready ]; do sleep 0.01; done";
    let (script, _worker) = ScriptWithChild::start(&["--kill-after", "1h"], cleaner).await;
    assert_eq!(script.cancel().await["state"], "cancelled");
    assert!(script.directory.path().join("cleaned").exists());
}

#[tokio::test]
async fn a_watchdog_serves_job_after_job_and_is_replaced_when_it_dies() {
    let (db, _processes) = working(&[], "echo $PPID").await;
    let watchdog = result_of(&db, json!({})).await;
    assert_eq!(result_of(&db, json!({})).await, watchdog);
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(watchdog.to_string().parse().unwrap()), Signal::SIGKILL).unwrap();
    assert_ne!(result_of(&db, json!({})).await, watchdog);
}
