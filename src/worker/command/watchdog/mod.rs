//! The processes that stand between a worker and its commands, and the worker's side of them.
//!
//! A watchdog runs one command at a time, as its child. On Linux it adopts whatever that command orphans, so its
//! descendants are exactly what the job started. It ends them when asked to, and when its socket closes, as it does
//! however the worker dies. An idle one is kept for the next job, so most commands cost no second `exec`.

mod descendants;
mod guard;
pub(super) mod protocol;

use std::{
    collections::BTreeSet,
    io,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process::{Command, Stdio},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};

pub(crate) use self::guard::guard;
use self::protocol::WorkerEnd;

/// The pause between two looks at processes that are dying.
const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// All the watchdogs of this process. It reaps every child of the process, so nothing else may wait for one.
pub(crate) struct Watchdogs {
    executable: PathBuf,
    /// The soft limit on open files that commands get.
    pub(super) open_files: u64,
    /// Children that the worker inherited, as from a script that ended in `exec`.
    inherited: Vec<Pid>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Those that have not been reaped.
    living: BTreeSet<Pid>,
    idle: Vec<Watchdog>,
}

/// Dropping it makes the process kill its command and exit.
pub(super) struct Watchdog {
    pid: Pid,
    pub socket: WorkerEnd,
}

impl Watchdogs {
    /// This executable must call [`guard`] when its argument is `watchdog`.
    pub(crate) fn new(open_files: u64) -> io::Result<Arc<Self>> {
        // Unlike the path, the link still leads to this build after a deploy has replaced the file.
        let link = PathBuf::from("/proc/self/exe");
        let executable = if link.exists() { link } else { std::env::current_exe()? };
        descendants::adopt_orphans();
        let mut child_ended = signal(SignalKind::child())?;
        let inherited = descendants::all_but_under(|_| false);
        let watchdogs = Arc::new(Self { executable, open_files, inherited, state: Mutex::default() });

        let reaper = watchdogs.clone();
        tokio::spawn(async move {
            loop {
                reaper.reap();
                child_ended.recv().await;
            }
        });
        Ok(watchdogs)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As PID 1, the worker's children include every orphan of its container.
    fn reap(&self) {
        let mut state = self.state();
        descendants::reap(|pid, _| {
            if state.living.remove(&pid) {
                state.idle.retain(|idle| idle.pid != pid);
            }
        });
    }

    pub(super) fn take(&self) -> io::Result<Watchdog> {
        // Held throughout, so that the new process is known before it can be reaped.
        let mut state = self.state();
        if let Some(idle) = state.idle.pop() {
            return Ok(idle);
        }
        let (ours, theirs) = UnixStream::pair()?;
        let socket = WorkerEnd::new(ours)?;
        let mut command = Command::new(&self.executable);
        command.arg0("slotwise").arg("watchdog").stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
        // In a group of its own, so that what kills the worker's group spares it.
        let pid = Pid::from_raw(command.process_group(0).spawn()?.id().cast_signed());
        state.living.insert(pid);
        Ok(Watchdog { pid, socket })
    }

    pub(super) fn put_back(&self, watchdog: Watchdog) {
        let mut state = self.state();
        if state.living.contains(&watchdog.pid) {
            state.idle.push(watchdog);
        }
    }

    /// Kills what a watchdog left behind when it was killed itself, which the worker has adopted.
    pub(super) async fn clean_up_after(&self, lost: &Watchdog) {
        // In case it lives, and only its answer could not be read.
        lost.socket.hang_up();
        while self.state().living.contains(&lost.pid) || self.kill_strays() {
            sleep(LOOK_AGAIN).await;
        }
    }

    /// Returns whether there were any.
    fn kill_strays(&self) -> bool {
        let state = self.state();
        let strays = descendants::all_but_under(|pid| state.living.contains(&pid) || self.inherited.contains(&pid));
        for &stray in &strays {
            let _ = kill(stray, Signal::SIGKILL);
        }
        !strays.is_empty()
    }

    /// Lets the idle ones exit and reaps them, so that the worker leaves no orphans of its own.
    pub(crate) async fn dismiss(&self) {
        self.state().idle.clear();
        let all_reaped = async {
            while !self.state().living.is_empty() {
                sleep(LOOK_AGAIN).await;
            }
        };
        let _ = timeout(Duration::from_secs(1), all_reaped).await;
    }
}
