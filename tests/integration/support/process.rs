//! Real processes.

use std::{
    ffi::OsStr,
    fs,
    io::{Seek, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
};

use nix::{
    sys::signal::{kill, killpg},
    unistd::Pid,
};
use tempfile::NamedTempFile;

use super::{Signal, Value, eventually};

/// The binary, with no database given.
pub fn slotwise(arguments: &[&str]) -> Program {
    let mut command = Command::new(env!("CARGO_BIN_EXE_slotwise"));
    command.args(arguments).env_remove("DATABASE_URL").env_remove("RUST_LOG");
    command.into()
}

/// A process that has yet to start.
#[must_use]
pub struct Program(pub Command);

impl From<Command> for Program {
    fn from(mut command: Command) -> Self {
        command.stdin(Stdio::null()).process_group(0);
        Self(command)
    }
}

impl Program {
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn current_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.0.current_dir(directory);
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.0.stdin(file);
        self
    }

    pub fn spawn(mut self) -> Process {
        // Files, unlike pipes, never fill up and can be read while the process runs.
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let child = self.0.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn();
        Process { child: child.unwrap_or_else(|error| panic!("{error}, from: {:?}", self.0)), stdout, stderr }
    }

    /// Runs to the end, whatever the exit status.
    pub async fn finish(self) -> Finished {
        self.spawn().finish().await
    }

    pub async fn succeeds(self) -> Finished {
        let finished = self.finish().await;
        assert!(finished.status.success(), "{}: {}", finished.status, finished.stderr);
        finished
    }

    /// Expects a non-zero exit code and exactly one line on standard error, and returns that line.
    pub async fn fails(self) -> String {
        let Finished { status, stderr, .. } = self.finish().await;
        assert!(status.code().is_some_and(|code| code != 0), "{status}: {stderr}");
        assert_eq!(stderr.lines().count(), 1, "{stderr}");
        stderr.trim_end().to_owned()
    }
}

/// A process in a group of its own, which is killed on drop. A failing test shows its standard error.
#[must_use]
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    /// Signals the whole group, as a terminal does.
    pub fn press_ctrl_c(&self) {
        killpg(self.pid(), Signal::SIGINT).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has written so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Waits until `text` is on standard error.
    pub async fn logs(&self, text: &str) {
        eventually(async || self.stderr().contains(text)).await;
    }

    /// Waits for the first line of standard output.
    pub async fn first_line(&self) -> String {
        eventually(async || self.stdout().contains('\n')).await;
        self.stdout().lines().next().unwrap().to_owned()
    }

    /// Waits for the exit.
    pub async fn finish(mut self) -> Finished {
        eventually(async || !self.is_running()).await;
        Finished { status: self.child.wait().unwrap(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Sends `signal`, and waits for the exit.
    pub async fn stop(self, signal: Signal) -> Finished {
        self.signal(signal);
        self.finish().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_running() {
            let _ = killpg(self.pid(), Signal::SIGKILL);
            let _ = self.child.wait();
        }
        if thread::panicking() {
            eprintln!("--- standard error of process {}\n{}", self.pid(), self.stderr());
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Standard output, parsed.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}, in: {}", self.stdout))
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}
