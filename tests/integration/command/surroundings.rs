//! The worker under limits, and as the first process of a container.

use std::process::Command;

use super::*;

/// A worker that a shell execs after `prelude`, with `launcher` before it.
fn worker_after(db: &Db, prelude: &str, launcher: &str, flags: &[&str], script: &str) -> Program {
    let shell = Program::from(Command::new("sh")).args(["-c", &format!("{prelude}\nexec {launcher} \"$@\""), "sh"]);
    let worker = shell.args([env!("CARGO_BIN_EXE_slotwise"), "worker", "--kind", KIND]).args(flags);
    worker.args(["--", "sh", "-c", script]).env("DATABASE_URL", &db.url)
}

#[tokio::test]
async fn the_worker_raises_its_limit_on_open_files_and_commands_keep_the_original() {
    let (db, directory) = (Db::new().await, tempfile::tempdir().unwrap());
    let script = "touch $SLOTWISE_JOB_ID; until [ $(ls | wc -l) -ge 30 ]; do sleep 0.5; done; ulimit -Sn";
    let _worker = worker_after(&db, "ulimit -Sn 64", "", &["--slots", "30"], script).current_dir(&directory).spawn();
    let _scheduler = db.spawn(&["scheduler"]);
    for job in db.enqueue_many(vec![json!({"max_attempts": 1}); 30]).await {
        assert_eq!(finished(&db, job).await["result"], 64);
    }
}

#[tokio::test]
async fn more_slots_than_the_hard_limit_allows_are_refused() {
    let db = Db::new().await;
    let line = worker_after(&db, "ulimit -n 1024", "", &["--slots", "400"], "true").fails().await;
    assert!(line.contains("--slots 400") && line.contains("1024") && line.contains("ulimit"), "{line}");
    assert_eq!(db.value("select count(*) from slotwise.workers").await, 0);
}

#[tokio::test]
async fn a_child_that_the_worker_inherits_is_reaped() {
    let db = Db::new().await;
    let worker = worker_after(&db, "sleep 600 & echo $!", "", &[], "true").spawn();
    let child = nix::unistd::Pid::from_raw(worker.first_line().await.parse().unwrap());
    worker.logs("registered").await;
    nix::sys::signal::kill(child, Signal::SIGKILL).unwrap();
    eventually(async || nix::sys::signal::kill(child, None).is_err()).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn as_pid_1_it_leaves_no_zombie_and_no_orphan() {
    // In a namespace of users, root could not enter the directory of the server's socket.
    let user = if nix::unistd::geteuid().is_root() { "" } else { "--user --map-root-user" };
    let unshare = format!("unshare {user} --pid --fork --kill-child");
    // Without the last flag, /proc numbers the processes as the outer namespace does.
    for launcher in [format!("{unshare} --mount-proc"), unshare] {
        if !Command::new("sh").args(["-c", &format!("{launcher} true")]).status().unwrap().success() {
            eprintln!("skipped: this machine does not allow `{launcher}`");
            continue;
        }
        let (db, directory) = (Db::new().await, tempfile::tempdir().unwrap());
        // `kill -0` finds zombies too.
        let script = "if [ -e left ]; then ! kill -0 $(cat left); exit; fi
                      (true & echo $! > ended); while kill -0 $(cat ended); do sleep 0.01; done
                      setsid sh -c 'echo $$ > left; exec sleep 600' & until [ -s left ]; do sleep 0.01; done";
        let _worker = worker_after(&db, "", &launcher, &[], script).current_dir(&directory).spawn();
        let _scheduler = db.spawn(&["scheduler"]);
        for _ in 0..2 {
            result_of(&db, json!({})).await;
        }
    }
}
