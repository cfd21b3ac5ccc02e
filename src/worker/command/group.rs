//! A program and all that it starts, as one process group.

use std::{io, os::fd::BorrowedFd};

use nix::{
    libc::STDOUT_FILENO,
    sys::signal::{Signal, killpg},
    unistd::{Pid, dup2_stderr},
};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::watchdog::{Watchdog, WatchedGroup};

/// Killed when it is dropped, and by the watchdog if the worker dies first.
pub(super) struct Group<'a> {
    pub leader: Child,
    id: Pid,
    _watch: WatchedGroup<'a>,
}

impl<'a> Group<'a> {
    /// With `joins_outputs`, standard error goes to the pipe of standard output.
    pub(super) fn spawn(mut command: Command, joins_outputs: bool, watchdog: &'a Watchdog) -> io::Result<Self> {
        if joins_outputs {
            // SAFETY: a plain system call, on a descriptor that is open in the new process.
            unsafe { command.pre_exec(|| Ok(dup2_stderr(BorrowedFd::borrow_raw(STDOUT_FILENO))?)) };
        }
        let watch = watchdog.watch(command.process_group(0));
        let leader = command.spawn()?;
        let id = Pid::from_raw(leader.id().expect("nobody has waited for it yet").cast_signed());
        Ok(Self { leader, id, _watch: watch })
    }

    pub(super) fn take_pipes(&mut self) -> (ChildStdin, ChildStdout, ChildStderr) {
        let Child { stdin, stdout, stderr, .. } = &mut self.leader;
        let pipes = (|| Some((stdin.take()?, stdout.take()?, stderr.take()?)))();
        pipes.expect("the command was given three pipes")
    }

    pub(super) fn signal(&self, signal: Signal) {
        // It fails when the group is already empty.
        let _ = killpg(self.id, signal);
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}
