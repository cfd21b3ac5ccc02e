//! Command workers whose jobs run until the test lets them finish.

use std::fs;

use nix::unistd::Pid;
use tempfile::TempDir;

use crate::support::{KIND, Program, slotwise};

const COMMAND: &str = r#"
    echo $$ >> started
    until [ -e open ]; do sleep 0.1; done
    echo "$SLOTWISE_WORKER"
    echo $$ >> finished"#;

pub struct Gate(TempDir);

impl Gate {
    pub fn closed() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn opened() -> Self {
        let gate = Self::closed();
        gate.open();
        gate
    }

    pub fn open(&self) {
        fs::write(self.0.path().join("open"), "").unwrap();
    }

    /// A worker with one slot. The result of a job is the worker's name.
    pub fn worker(&self, url: &str, name: &str, flags: &[&str]) -> Program {
        let worker = slotwise(&["worker", "--kind", KIND, "--name", name]).args(flags);
        worker.args(["--", "sh", "-c", COMMAND]).env("DATABASE_URL", url).current_dir(&self.0)
    }

    /// The commands that have started, in order.
    pub fn started(&self) -> Vec<Pid> {
        self.listed_in("started")
    }

    pub fn finished(&self) -> Vec<Pid> {
        self.listed_in("finished")
    }

    fn listed_in(&self, file: &str) -> Vec<Pid> {
        let pids = fs::read_to_string(self.0.path().join(file)).unwrap_or_default();
        pids.lines().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
    }
}
