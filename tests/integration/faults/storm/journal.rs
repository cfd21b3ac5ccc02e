//! What handlers saw, in their own words. All append to one file, so the order of its lines is the order of events.
//!
//! A line is `EVENT NUMBER JOB ATTEMPT MEMBER WORKER RUNTIME PROCESS GPUS`. The process is a number for each start of
//! a worker, which its children share.
//!
//! | Event | The handler | Number |
//! |---|---|---|
//! | `start` | was called | the serial that it was given |
//! | `resume`, `save` | has read its checkpoint, or has had one accepted | the step |
//! | `ready` | is about to say that its copy is up | |
//! | `dismiss` | has heard from the database that its copy must stop | |
//! | `succeed`, `fail` | has done its work | |

use std::{collections::HashMap, fs::File, io::Write, os::unix::fs::FileExt, path::Path, sync::Arc};

use super::workers::Runtime;

#[derive(Clone)]
pub struct Journal(Arc<File>);

/// A moment, as the length that the journal had then.
pub type Position = i64;

/// Job, attempt and member.
pub type AttemptKey = (i64, i32, i32);

/// One call of a handler.
#[derive(Clone, Debug)]
pub struct Run {
    pub key: AttemptKey,
    pub serial: usize,
    pub worker: String,
    pub runtime: Runtime,
    pub process: String,
    pub gpus: Vec<String>,
    pub start: Position,
    /// A handler that was killed has none.
    pub end: Option<Position>,
    pub succeeded: bool,
    pub resumed_from: Option<usize>,
    pub saved: Vec<usize>,
    pub ready: Option<Position>,
    pub dismissed: Option<Position>,
}

impl Journal {
    pub fn open(path: impl AsRef<Path>) -> Self {
        Self(Arc::new(File::options().read(true).append(true).open(path).unwrap()))
    }

    pub fn append(&self, line: &str) {
        (&*self.0).write_all(line.as_bytes()).unwrap();
    }

    pub fn position(&self) -> Position {
        self.0.metadata().unwrap().len().cast_signed()
    }

    pub fn has_start_of(&self, job: i64, since: Position) -> bool {
        self.text(since).lines().any(|line| line.split(' ').nth(2) == Some(&job.to_string()))
    }

    pub fn runs(&self) -> Vec<Run> {
        let (mut runs, mut latest, mut position) = (Vec::<Run>::new(), HashMap::new(), 0);
        for line in self.text(0).lines() {
            let fields = Vec::from_iter(line.split(' '));
            let [event, number, job, attempt, member, worker, runtime, process, gpus] = fields[..] else {
                panic!("a line of the journal is torn: {line}");
            };
            let key = (job.parse().unwrap(), attempt.parse().unwrap(), member.parse().unwrap());
            let number = number.parse().unwrap();
            if event == "start" {
                latest.insert(key, runs.len());
                runs.push(Run {
                    key,
                    serial: number,
                    worker: worker.into(),
                    runtime: serde_json::from_value(runtime.into()).unwrap(),
                    process: process.into(),
                    gpus: gpus.split_terminator(',').map(Into::into).collect(),
                    start: position,
                    end: None,
                    succeeded: false,
                    resumed_from: None,
                    saved: Vec::new(),
                    ready: None,
                    dismissed: None,
                });
            } else {
                runs[latest[&key]].take_in(event, number, position);
            }
            position += line.len() as Position + 1;
        }
        runs
    }

    fn text(&self, since: Position) -> String {
        let mut bytes = vec![0; (self.position() - since) as usize];
        self.0.read_exact_at(&mut bytes, since.cast_unsigned()).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}

impl Run {
    fn take_in(&mut self, event: &str, number: usize, position: Position) {
        match event {
            "resume" => self.resumed_from = Some(number),
            "save" => self.saved.push(number),
            "ready" => self.ready = Some(position),
            "dismiss" => self.dismissed = Some(position),
            "succeed" | "fail" => (self.end, self.succeeded) = (Some(position), event == "succeed"),
            _ => panic!("the journal has the unknown event {event}"),
        }
    }
}
