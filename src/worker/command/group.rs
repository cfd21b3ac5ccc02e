//! A command and all that it starts, as the worker sees them through their watchdog.

use std::{
    io,
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    path::Path,
    process::ExitStatus,
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::watchdog::{
    Watchdog, Watchdogs,
    protocol::{Event, Launch, Request},
};

const LOST: io::ErrorKind = io::ErrorKind::ConnectionAborted;

pub(super) type Pipes = (ChildStdin, ChildStdout, ChildStderr);

/// Killed when it is dropped, and when the worker dies.
pub(super) struct Group<'a> {
    watchdogs: &'a Watchdogs,
    /// `None` once it is lost.
    watchdog: Option<Watchdog>,
    id: Pid,
    /// How the command's own process ended.
    pub status: Option<ExitStatus>,
    pub all_ended: bool,
    /// Whether somebody else signalled the watchdog, and so presumably every process.
    pub was_signalled: bool,
}

impl<'a> Group<'a> {
    /// Takes the program, arguments and variables of `command`, and nothing else. With `joins_outputs`,
    /// standard error goes to the pipe of standard output.
    pub(super) async fn spawn(
        command: &Command,
        scratch: Option<&Path>,
        joins_outputs: bool,
        watchdogs: &'a Watchdogs,
    ) -> io::Result<(Self, Pipes)> {
        let start = Request::Start(Launch::of(command.as_std(), scratch, joins_outputs, watchdogs.open_files));
        // A watchdog that has only just started does not yet outlast a signal to every process.
        match Self::try_spawn(&start, watchdogs).await {
            Err(error) if error.kind() == LOST => Self::try_spawn(&start, watchdogs).await,
            spawned => spawned,
        }
    }

    async fn try_spawn(start: &Request, watchdogs: &'a Watchdogs) -> io::Result<(Self, Pipes)> {
        let cannot_start = |error| io::Error::other(format!("cannot start its watchdog: {error}"));
        let mut watchdog = watchdogs.take().map_err(cannot_start)?;
        let mut answer = watchdog.socket.send(start).await.map(|()| Event::Signalled);
        // A signal from before the start did not reach this command.
        while let Ok(Event::Signalled) = answer {
            answer = watchdog.socket.receive().await;
        }
        match answer {
            Ok(Event::Started(id, pipes)) => {
                let watchdog = Some(watchdog);
                let group = Self { watchdogs, watchdog, id, status: None, all_ended: false, was_signalled: false };
                Ok((group, asynchronous(pipes)?))
            }
            Ok(Event::NotStarted(errno)) => {
                watchdogs.put_back(watchdog);
                Err(errno.into())
            }
            other => {
                watchdogs.clean_up_after(&watchdog).await;
                let cause = other.err().unwrap_or(io::ErrorKind::InvalidData.into());
                Err(io::Error::new(LOST, format!("its watchdog was lost: {cause}")))
            }
        }
    }

    pub(super) async fn terminate(&mut self) {
        self.request(&Request::Terminate).await;
    }

    /// Returns when nothing is left, however long that takes.
    pub(super) async fn kill(&mut self) {
        self.request(&Request::Kill).await;
        self.until_all_ended().await;
    }

    pub(super) async fn until_all_ended(&mut self) {
        while !self.all_ended {
            self.changed().await;
        }
    }

    async fn request(&mut self, request: &Request) {
        if let Some(watchdog) = self.watchdog.as_mut().filter(|_| !self.all_ended) {
            // A watchdog that is gone shows in `changed`.
            let _ = watchdog.socket.send(request).await;
        }
    }

    /// Waits for news, and puts it in the public fields. Loses nothing if it is dropped.
    pub(super) async fn changed(&mut self) {
        let Some(watchdog) = &self.watchdog else { return std::future::pending().await };
        match watchdog.socket.receive().await {
            Ok(Event::Signalled) => self.was_signalled = true,
            Ok(Event::Exited(status)) => self.status = Some(status),
            Ok(Event::AllEnded) => self.all_ended = true,
            Ok(Event::Started(..) | Event::NotStarted(_)) | Err(_) => {
                if !self.all_ended {
                    let _ = killpg(self.id, Signal::SIGKILL);
                    self.watchdogs.clean_up_after(watchdog).await;
                    tracing::warn!("a command's watchdog was killed, and so was the command");
                }
                self.status.get_or_insert(ExitStatus::from_raw(Signal::SIGKILL as i32));
                (self.watchdog, self.all_ended) = (None, true);
            }
        }
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        if let Some(watchdog) = self.watchdog.take().filter(|_| self.all_ended) {
            self.watchdogs.put_back(watchdog);
        }
    }
}

fn asynchronous([stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Pipes> {
    Ok((
        ChildStdin::from_std(stdin.into())?,
        ChildStdout::from_std(stdout.into())?,
        ChildStderr::from_std(stderr.into())?,
    ))
}
