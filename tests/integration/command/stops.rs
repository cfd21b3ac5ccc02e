//! What a stop makes of a command's job, and how long the command has.

use std::fs;

use nix::{
    sys::signal::{kill, killpg},
    unistd::Pid,
};
use tempfile::TempDir;

use super::{processes::living, *};

/// A running script with a trap for SIGTERM.
struct Trapping {
    db: Db,
    job: i64,
    directory: TempDir,
    group: Pid,
    watchdog: Pid,
    _scheduler: Process,
}

impl Trapping {
    async fn start(flags: &str, trap: &str) -> (Self, Process) {
        let (db, directory) = (Db::new().await, tempfile::tempdir().unwrap());
        let text = format!("trap '{trap}' TERM; sh -c \"echo $$ $PPID > new; mv new pids; exec sleep 600\" & wait");
        let worker =
            script_worker(&db, &Vec::from_iter(flags.split_whitespace()), &text).current_dir(&directory).spawn();
        let (_scheduler, job) = (db.spawn(&["scheduler"]), db.enqueue(json!({"max_attempts": 1})).await);
        let pids = directory.path().join("pids");
        eventually(async || pids.exists()).await;
        let pids = fs::read_to_string(pids).unwrap();
        let pids = Vec::from_iter(pids.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())));
        (Self { db, job, directory, group: pids[0], watchdog: pids[1], _scheduler }, worker)
    }

    fn has_saved(&self) -> bool {
        self.directory.path().join("saved").exists()
    }
}

const DIES_OF_IT: &str = "trap - TERM; kill $$";

#[tokio::test]
async fn exit_0_at_a_shutdown_completes_the_job_only_if_the_worker_is_told_so() {
    for (flag, outcome) in [("", "released"), ("--complete-on-stop", "completed")] {
        let (script, worker) = Trapping::start(&format!("--grace-period 0s --kill-after 1h {flag}"), "exit 0").await;
        assert!(worker.stop(Signal::SIGTERM).await.status.success());
        assert_eq!(script.db.outcomes(script.job).await, [outcome]);
    }
}

#[tokio::test]
async fn exit_0_at_a_cancellation_does_not_complete_the_job() {
    let (script, _worker) = Trapping::start("", "exit 0").await;
    script.db.call("cancel", json!({"job_id": script.job})).await;
    assert_eq!(finished(&script.db, script.job).await["state"], "cancelled");
}

#[tokio::test]
async fn kill_after_gives_a_trap_longer_than_the_default_at_a_shutdown() {
    let (script, worker) = Trapping::start("--grace-period 0s --kill-after 1h", "sleep 3; touch saved").await;
    assert!(worker.stop(Signal::SIGTERM).await.status.success());
    assert!(script.has_saved());
    assert_eq!(script.db.outcomes(script.job).await, ["released"]);
}

#[tokio::test]
async fn kill_after_decides_at_a_cancellation_whatever_the_grace_period() {
    for (flags, trap, saves) in [
        ("--grace-period 0s --kill-after 1h", "sleep 1; touch saved", true),
        ("--grace-period 1h --kill-after 100ms", "sleep 600; touch saved", false),
    ] {
        let (script, _worker) = Trapping::start(flags, trap).await;
        script.db.call("cancel", json!({"job_id": script.job})).await;
        assert_eq!(finished(&script.db, script.job).await["state"], "cancelled");
        assert_eq!((script.has_saved(), living(&script.group.to_string())), (saves, 0));
    }
}

#[tokio::test]
async fn a_second_signal_does_not_wait_for_kill_after() {
    let (script, worker) = Trapping::start("--grace-period 0s --kill-after 1h", "touch saved; sleep 600").await;
    worker.signal(Signal::SIGTERM);
    eventually(async || script.has_saved()).await;
    assert!(worker.stop(Signal::SIGTERM).await.status.success());
    assert_eq!(living(&script.group.to_string()), 0);
    assert_eq!(script.db.outcomes(script.job).await, ["released"]);
}

#[tokio::test]
async fn sigterm_to_every_process_releases_the_job_however_the_command_ends() {
    for trap in [DIES_OF_IT, "exit 0", "exit 1"] {
        let (script, worker) = Trapping::start("--grace-period 1h", trap).await;
        worker.signal(Signal::SIGTERM);
        kill(script.watchdog, Signal::SIGTERM).unwrap();
        killpg(script.group, Signal::SIGTERM).unwrap();
        assert!(worker.finish().await.status.success());
        assert_eq!(script.db.outcomes(script.job).await, ["released"], "{trap}");
    }
}

#[tokio::test]
async fn sigterm_to_every_process_releases_the_job_also_when_the_worker_comes_last() {
    for (trap, reaches_watchdog) in [(DIES_OF_IT, false), ("exit 143", false), ("exit 0", true)] {
        let (script, worker) = Trapping::start("--grace-period 1h", trap).await;
        if reaches_watchdog {
            kill(script.watchdog, Signal::SIGTERM).unwrap();
        }
        killpg(script.group, Signal::SIGTERM).unwrap();
        eventually(async || kill(script.group, None).is_err()).await;
        assert!(worker.stop(Signal::SIGTERM).await.status.success());
        assert_eq!(script.db.outcomes(script.job).await, ["released"], "{trap}");
    }
}

#[tokio::test]
async fn sigterm_to_the_command_alone_is_a_failure() {
    let (script, _worker) = Trapping::start("", DIES_OF_IT).await;
    killpg(script.group, Signal::SIGTERM).unwrap();
    assert_eq!(finished(&script.db, script.job).await["state"], "failed");
}
