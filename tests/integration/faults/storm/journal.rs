//! What handlers saw, in their own words. All append to one file, so the order of its lines is the order of events.
//!
//! A line is `EVENT JOB ATTEMPT MEMBER WORKER PID GPUS`, where the event is `start`, `succeed` or `fail`.

use std::{
    collections::HashMap,
    fs::File,
    io::{Write, read_to_string},
    path::Path,
};

use slotwise::Context;

pub struct Journal(File);

/// Job, attempt and member.
pub type AttemptKey = (i64, i32, i32);

/// One call of a handler.
#[derive(Clone, Debug)]
pub struct Run {
    pub key: AttemptKey,
    pub worker: String,
    pub pid: String,
    pub gpus: Vec<String>,
    /// Line numbers. A handler that was killed has no end.
    pub start: i64,
    pub end: Option<i64>,
    pub succeeded: bool,
}

impl Journal {
    pub fn open(path: impl AsRef<Path>) -> Self {
        Self(File::options().read(true).append(true).open(path).unwrap())
    }

    pub fn note(&self, event: &str, context: &Context) {
        let (job, attempt, member) = (context.job_id(), context.attempt(), context.member().unwrap_or(0));
        let (worker, pid, gpus) = (context.worker(), std::process::id(), context.devices("gpu").join(","));
        (&self.0).write_all(format!("{event} {job} {attempt} {member} {worker} {pid} {gpus}\n").as_bytes()).unwrap();
    }

    pub fn read(&self) -> Vec<Run> {
        let (mut runs, mut latest) = (Vec::<Run>::new(), HashMap::new());
        for (number, line) in (0..).zip(read_to_string(&self.0).unwrap().lines()) {
            let [event, job, attempt, member, worker, pid, gpus] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("line {number} of the journal is torn: {line}");
            };
            let key = (job.parse().unwrap(), attempt.parse().unwrap(), member.parse().unwrap());
            if event == "start" {
                latest.insert(key, runs.len());
                let (worker, pid, gpus) =
                    (worker.into(), pid.into(), gpus.split_terminator(',').map(Into::into).collect());
                runs.push(Run { key, worker, pid, gpus, start: number, end: None, succeeded: false });
            } else {
                let run = &mut runs[latest[&key]];
                (run.end, run.succeeded) = (Some(number), event == "succeed");
            }
        }
        runs
    }
}
