//! The life of a watchdog process.

use std::{
    ffi::OsString,
    fs, io,
    os::{fd::BorrowedFd, unix::process::CommandExt},
    process::{Child, Stdio},
    time::Duration,
};

use nix::{
    errno::Errno,
    libc::STDOUT_FILENO,
    sys::{
        resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit},
        signal::{Signal, kill, killpg},
    },
    unistd::{Pid, dup2_stderr, getpgid},
};
use tokio::{
    select,
    signal::unix::{SignalKind, signal},
    time::sleep,
};

use super::{
    LOOK_AGAIN, descendants,
    protocol::{Event, Launch, Request, WatchdogEnd},
};

/// How rarely it tries again to kill what will not die.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Serves the worker on standard input until that worker is gone, and with it all that it asked for.
pub(crate) fn guard() -> io::Result<()> {
    // So that `pkill slotwise`, which spares the commands, is not taken for a signal to every process.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_name(c"job-watchdog");
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve())
}

async fn serve() -> io::Result<()> {
    // A supervisor may signal every process of a service, and this one has to end last.
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let _outlasted = (signal(SignalKind::hangup())?, signal(SignalKind::quit())?);
    let mut child_ended = signal(SignalKind::child())?;
    let mut guard = Guard {
        socket: WatchdogEnd::from_standard_input()?,
        adopts_orphans: descendants::adopt_orphans(),
        job: None,
        last_scratch: None,
        has_told_of_signal: false,
    };

    let mut worker_lives = true;
    while worker_lives || guard.job.is_some() {
        let pause = guard.job.as_ref().and_then(|job| job.look_again);
        select! {
            biased;
            _ = terminate.recv() => guard.tell_of_signal(),
            _ = interrupt.recv() => guard.tell_of_signal(),
            _ = child_ended.recv() => guard.reap(),
            request = guard.socket.receive(), if worker_lives => {
                worker_lives = request.is_some();
                guard.obey(request.unwrap_or(Request::Kill));
            }
            () = sleep(pause.unwrap_or_default()), if pause.is_some() => guard.look_again(),
        }
    }
    // It is gone already, unless the worker was killed.
    let _ = guard.last_scratch.map(fs::remove_dir_all);
    Ok(())
}

struct Guard {
    socket: WatchdogEnd,
    adopts_orphans: bool,
    job: Option<Job>,
    last_scratch: Option<OsString>,
    /// Once for each command, since nobody reads the events of an idle watchdog.
    has_told_of_signal: bool,
}

struct Job {
    /// Also the id of the command's own process.
    group: Pid,
    has_exited: bool,
    is_killed: bool,
    look_again: Option<Duration>,
}

impl Guard {
    fn obey(&mut self, request: Request) {
        match (request, &mut self.job) {
            (Request::Start(launch), _) => self.start(launch),
            (Request::Terminate, Some(job)) => job.signal(Signal::SIGTERM),
            (Request::Kill, Some(job)) => {
                (job.is_killed, job.look_again) = (true, Some(LOOK_AGAIN));
                job.signal(Signal::SIGKILL);
            }
            // It crossed the news that all has ended.
            (Request::Terminate | Request::Kill, None) => {}
        }
    }

    fn start(&mut self, mut launch: Launch) {
        self.has_told_of_signal = false;
        self.last_scratch = launch.scratch.take();
        let event = match spawn(launch) {
            Ok(child) => {
                let group = Pid::from_raw(child.id().cast_signed());
                self.job = Some(Job { group, has_exited: false, is_killed: false, look_again: None });
                let pipes = (|| Some([child.stdin?.into(), child.stdout?.into(), child.stderr?.into()]))();
                Event::Started(group, pipes.expect("the command was given three pipes"))
            }
            Err(error) => Event::NotStarted(error.raw_os_error().map_or(Errno::EINVAL, Errno::from_raw)),
        };
        self.socket.send(&event);
    }

    fn tell_of_signal(&mut self) {
        if !std::mem::replace(&mut self.has_told_of_signal, true) {
            self.socket.send(&Event::Signalled);
        }
    }

    fn reap(&mut self) {
        let Some(job) = &mut self.job else { return };
        let has_children = descendants::reap(|pid, status| {
            if pid == job.group && !std::mem::replace(&mut job.has_exited, true) {
                self.socket.send(&Event::Exited(status));
            }
        });
        if has_children {
            return;
        }
        if self.adopts_orphans || killpg(job.group, None).is_err() {
            self.job = None;
            self.socket.send(&Event::AllEnded);
        } else {
            // The rest of the group are the children of another, so no signal announces their end.
            job.look_again.get_or_insert(LOOK_AGAIN);
        }
    }

    /// A process may have forked between being listed and being killed.
    fn look_again(&mut self) {
        if let Some(job) = self.job.as_mut().filter(|job| job.is_killed) {
            job.look_again = job.look_again.map(|pause| (pause * 2).min(LONGEST_PAUSE));
            job.signal(Signal::SIGKILL);
        }
        self.reap();
    }
}

impl Job {
    /// Each process gets it once, and one that a trap starts in answer to it does not.
    fn signal(&self, signal: Signal) {
        let listed = descendants::all_but_under(|_| false);
        let (members, others): (Vec<_>, Vec<_>) = listed.iter().partition(|pid| getpgid(Some(**pid)) == Ok(self.group));
        // The number of a group that has emptied may be another's by now.
        if !members.is_empty() || others.is_empty() {
            let _ = killpg(self.group, signal);
        }
        for pid in others {
            let _ = kill(pid, signal);
        }
    }
}

fn spawn(launch: Launch) -> io::Result<Child> {
    let open_files = (launch.open_files, getrlimit(RLIMIT_NOFILE)?.1);
    let joins_outputs = launch.joins_outputs;
    let mut command = launch.into_command();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let prepare = move || {
        // For when the worker and the watchdog are killed together.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        if joins_outputs {
            // SAFETY: the descriptor is open in the new process.
            dup2_stderr(unsafe { BorrowedFd::borrow_raw(STDOUT_FILENO) })?;
        }
        Ok(setrlimit(RLIMIT_NOFILE, open_files.0, open_files.1)?)
    };
    // SAFETY: `prepare` makes plain system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
    command.spawn()
}
