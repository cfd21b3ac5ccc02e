//! A second process, which kills a worker's commands when the worker dies without the chance to.
//!
//! It reads records from a pipe that only the worker holds open, so the end of its input is the end of the worker.
//! A record is a ticket and then a process group to watch, or 0 to forget that ticket's group.

use std::{
    collections::HashMap,
    io::{self, PipeWriter, Read, Write},
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::process::{Child, Command};

pub(crate) struct Watchdog {
    pipe: Arc<PipeWriter>,
    tickets: AtomicU32,
}

/// The watchdog forgets the group when this is dropped, since its number may be used again.
pub(super) struct WatchedGroup<'a> {
    pipe: &'a PipeWriter,
    ticket: u32,
}

impl Watchdog {
    /// `command` must call [`guard`] on its standard input.
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, Child)> {
        let (reader, writer) = io::pipe()?;
        // In a group of its own, so that what kills the worker's group spares it.
        let process = command.stdin(reader).stdout(Stdio::null()).process_group(0).spawn()?;
        Ok((Self { pipe: Arc::new(writer), tickets: AtomicU32::new(0) }, process))
    }

    /// The new process writes its own record before it runs the program, which leaves no moment when it is unwatched.
    pub(super) fn watch(&self, command: &mut Command) -> WatchedGroup<'_> {
        let (pipe, ticket) = (self.pipe.clone(), self.tickets.fetch_add(1, Relaxed));
        let announce = move || {
            // For when the worker and the watchdog are killed together.
            #[cfg(target_os = "linux")]
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
            write_record(&pipe, ticket, std::process::id())
        };
        // SAFETY: `announce` makes plain system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(announce) };
        WatchedGroup { pipe: &self.pipe, ticket }
    }
}

impl Drop for WatchedGroup<'_> {
    fn drop(&mut self) {
        // A watchdog that is gone has nothing to forget.
        let _ = write_record(self.pipe, self.ticket, 0);
    }
}

/// One short write, which a pipe never mixes with another.
fn write_record(mut pipe: &PipeWriter, ticket: u32, group: u32) -> io::Result<()> {
    pipe.write_all([ticket.to_ne_bytes(), group.to_ne_bytes()].as_flattened())
}

/// The watchdog's whole life.
pub(crate) fn guard(mut records: impl Read) {
    let mut groups = HashMap::new();
    let mut record = [[0; 4]; 2];
    while records.read_exact(record.as_flattened_mut()).is_ok() {
        let [ticket, group] = record;
        match i32::from_ne_bytes(group) {
            group @ 2.. => groups.insert(ticket, Pid::from_raw(group)),
            _ => groups.remove(&ticket),
        };
    }
    for group in groups.into_values() {
        let _ = killpg(group, Signal::SIGKILL);
    }
}
