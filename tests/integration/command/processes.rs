use std::{fs, process::Command};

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
fn living(pids: &str) -> usize {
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
    let (script, worker) = ScriptWithChild::start(&[], "trap '' TERM HUP").await;
    worker.stop(Signal::SIGKILL).await;
    script.dies().await;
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
