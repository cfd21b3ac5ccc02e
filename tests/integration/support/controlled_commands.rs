//! Commands for workers to run, which go on until the test lets them finish.

use std::fs;

use nix::unistd::Pid;
use tempfile::TempDir;

use super::{KIND, Program, slotwise};

/// One line, since the manual provisioner's commands are read by the line.
const SCRIPT: &str = "cd \"$0\"; echo $$ >> started; echo $SLOTWISE_JOB_ID >> jobs; \
    until [ -e may-finish ] || [ -e may-finish-$SLOTWISE_JOB_ID ]; do sleep 0.1; done; echo \"$SLOTWISE_WORKER\"; echo $$ >> finished";

pub struct ControlledCommands(TempDir);

impl ControlledCommands {
    pub fn waiting() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn finishing_at_once() -> Self {
        let commands = Self::waiting();
        commands.let_all_finish();
        commands
    }

    /// Also those that start later.
    pub fn let_all_finish(&self) {
        fs::write(self.0.path().join("may-finish"), "").unwrap();
    }

    pub fn let_finish(&self, job: i64) {
        fs::write(self.0.path().join(format!("may-finish-{job}")), "").unwrap();
    }

    /// The last arguments of `worker` or `provision`. The result of a job is the worker's name.
    pub fn arguments(&self) -> [&str; 5] {
        ["--", "sh", "-c", SCRIPT, self.0.path().to_str().unwrap()]
    }

    pub fn worker(&self, url: &str, name: &str, flags: &[&str]) -> Program {
        let worker = slotwise(&["worker", "--kind", KIND, "--name", name]).args(flags);
        worker.args(self.arguments()).env("DATABASE_URL", url)
    }

    /// In the order in which they started.
    pub fn started(&self) -> Vec<Pid> {
        self.numbers_in("started").into_iter().map(Pid::from_raw).collect()
    }

    pub fn finished(&self) -> Vec<Pid> {
        self.numbers_in("finished").into_iter().map(Pid::from_raw).collect()
    }

    /// The job of each command that has started, sorted.
    pub fn jobs(&self) -> Vec<i64> {
        let mut jobs = self.numbers_in("jobs");
        jobs.sort_unstable();
        jobs
    }

    fn numbers_in<T: serde::de::DeserializeOwned>(&self, file: &str) -> Vec<T> {
        let numbers = fs::read_to_string(self.0.path().join(file)).unwrap_or_default();
        numbers.lines().map(|number| serde_json::from_str(number).unwrap()).collect()
    }
}
