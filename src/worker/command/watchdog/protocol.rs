//! What a worker and a watchdog say to each other, and the two ends of their socket.
//!
//! A request is a line of JSON. An event is a record of a fixed size, so that file descriptors can come with it.

use std::{
    ffi::OsString,
    io::{self, ErrorKind, IoSlice, IoSliceMut},
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::{net, process::ExitStatusExt},
    },
    path::Path,
    process::{Command, ExitStatus},
};

use nix::{
    errno::Errno,
    fcntl::{FcntlArg, FdFlag, fcntl},
    sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, Shutdown, recvmsg, sendmsg, shutdown},
    unistd::Pid,
};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest, Lines},
    net::UnixStream,
};

#[derive(Serialize, Deserialize)]
pub(in crate::worker::command) enum Request {
    Start(Launch),
    /// SIGTERM, once, to all that the command started.
    Terminate,
    /// SIGKILL, until nothing is left.
    Kill,
}

/// A command to run with three pipes, and how its environment differs from the worker's.
#[derive(Serialize, Deserialize)]
pub(in crate::worker::command) struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    variables: Vec<(OsString, Option<OsString>)>,
    /// The directory to remove if the worker dies before it can.
    pub(super) scratch: Option<OsString>,
    pub(super) joins_outputs: bool,
    pub(super) open_files: u64,
}

impl Launch {
    pub(in crate::worker::command) fn of(
        command: &Command,
        scratch: Option<&Path>,
        joins_outputs: bool,
        open_files: u64,
    ) -> Self {
        Self {
            program: command.get_program().into(),
            arguments: command.get_args().map(Into::into).collect(),
            variables: command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))).collect(),
            scratch: scratch.map(Into::into),
            joins_outputs,
            open_files,
        }
    }

    pub(super) fn into_command(self) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.arguments);
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

pub(in crate::worker::command) enum Event {
    /// The command leads this group. These are the worker's ends of its input, output and error.
    Started(Pid, [OwnedFd; 3]),
    NotStarted(Errno),
    /// The watchdog itself was asked to end, which happens when a supervisor signals every process of the worker.
    Signalled,
    Exited(ExitStatus),
    /// Nothing that the command started is left, and the watchdog is free for another.
    AllEnded,
}

type Record = [[u8; 4]; 2];

impl Event {
    fn encode(&self) -> (Record, &[OwnedFd]) {
        let (tag, value, pipes): (i32, i32, &[OwnedFd]) = match self {
            Self::Started(group, pipes) => (0, group.as_raw(), pipes),
            Self::NotStarted(errno) => (1, *errno as i32, &[]),
            Self::Signalled => (2, 0, &[]),
            Self::Exited(status) => (3, status.into_raw(), &[]),
            Self::AllEnded => (4, 0, &[]),
        };
        ([tag, value].map(i32::to_ne_bytes), pipes)
    }

    fn decode(record: Record, pipes: Vec<OwnedFd>) -> io::Result<Self> {
        Ok(match record.map(i32::from_ne_bytes) {
            [0, group] => Self::Started(Pid::from_raw(group), pipes.try_into().map_err(|_| Errno::EMFILE)?),
            [1, errno] => Self::NotStarted(Errno::from_raw(errno)),
            [2, _] => Self::Signalled,
            [3, status] => Self::Exited(ExitStatus::from_raw(status)),
            [4, _] => Self::AllEnded,
            _ => return Err(ErrorKind::InvalidData.into()),
        })
    }
}

fn asynchronous(socket: net::UnixStream) -> io::Result<UnixStream> {
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

pub(in crate::worker::command) struct WorkerEnd(UnixStream);

impl WorkerEnd {
    pub(super) fn new(socket: net::UnixStream) -> io::Result<Self> {
        asynchronous(socket).map(Self)
    }

    pub(in crate::worker::command) async fn send(&mut self, request: &Request) -> io::Result<()> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        self.0.write_all(&line).await
    }

    pub(super) fn hang_up(&self) {
        let _ = shutdown(self.0.as_raw_fd(), Shutdown::Both);
    }

    /// Loses nothing if it is dropped.
    pub(in crate::worker::command) async fn receive(&self) -> io::Result<Event> {
        self.0.async_io(Interest::READABLE, || self.try_receive()).await
    }

    fn try_receive(&self) -> io::Result<Event> {
        #[cfg(target_os = "linux")]
        let flags = MsgFlags::MSG_CMSG_CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = MsgFlags::empty();

        let (mut record, mut space) = (Record::default(), nix::cmsg_space!([RawFd; 3]));
        let mut buffers = [IoSliceMut::new(record.as_flattened_mut())];
        let message = recvmsg::<()>(self.0.as_raw_fd(), &mut buffers, Some(&mut space), flags)?;
        let mut pipes = Vec::new();
        for control in message.cmsgs()? {
            if let ControlMessageOwned::ScmRights(received) = control {
                // SAFETY: the kernel has just opened these for this process, and nothing else knows them.
                pipes.extend(received.into_iter().map(|pipe| unsafe { OwnedFd::from_raw_fd(pipe) }));
            }
        }
        if message.bytes < size_of::<Record>() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        if flags.is_empty() {
            pipes.iter().try_for_each(|pipe| fcntl(pipe, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).map(drop))?;
        }
        Event::decode(record, pipes)
    }
}

pub(super) struct WatchdogEnd(Lines<BufReader<UnixStream>>);

impl WatchdogEnd {
    pub(super) fn from_standard_input() -> io::Result<Self> {
        let socket = asynchronous(io::stdin().as_fd().try_clone_to_owned()?.into())?;
        Ok(Self(BufReader::new(socket).lines()))
    }

    /// `None` once the worker is gone. Loses nothing if it is dropped.
    pub(super) async fn receive(&mut self) -> Option<Request> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }

    /// Never waits, since a command has only a few events. A worker that is gone shows in [`Self::receive`].
    pub(super) fn send(&mut self, event: &Event) {
        let (record, pipes) = event.encode();
        let pipes: Vec<_> = pipes.iter().map(AsRawFd::as_raw_fd).collect();
        let rights = (!pipes.is_empty()).then(|| ControlMessage::ScmRights(&pipes));
        let (socket, buffers) = (self.0.get_ref().get_ref().as_raw_fd(), [IoSlice::new(record.as_flattened())]);
        if sendmsg::<()>(socket, &buffers, rights.as_slice(), MsgFlags::empty(), None).is_err() {
            // The worker must not wait for what it will never hear.
            let _ = shutdown(socket, Shutdown::Both);
        }
    }
}
