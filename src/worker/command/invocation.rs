//! Which program a job runs, and with what arguments and input.

use std::ffi::OsString;

use serde::Deserialize;

use crate::worker::attempts::outcome::Outcome;

/// The kind of a job that names its own command.
pub(crate) const COMMAND_KIND: &str = "slotwise.command";

const PAYLOAD_FORM: &str = r#"{"argv": ["PROGRAM", "ARGUMENT", ...]}, with a whole number as any "index""#;

pub(super) struct Invocation {
    pub path: OsString,
    pub arguments: Vec<OsString>,
    pub input: String,
    /// Whether its standard output is the job's result, or only log.
    pub has_result: bool,
    /// Which job of an array it is.
    pub index: Option<u64>,
}

impl Invocation {
    /// The worker's own command, which reads the payload as a line.
    pub(super) fn of_worker(command: &[OsString], has_result: bool, payload: String) -> Self {
        let (path, arguments) = command.split_first().expect("a worker that has kinds has a command");
        Self { path: path.clone(), arguments: arguments.to_vec(), input: payload + "\n", has_result, index: None }
    }

    /// The command in the payload of a [`COMMAND_KIND`] job. No retry would mend a payload that has none.
    pub(super) fn sent(payload: &str) -> Result<Self, Outcome> {
        #[derive(Deserialize)]
        struct Payload {
            argv: Vec<String>,
            index: Option<u64>,
        }

        let refuse = |cause: &str| {
            Outcome::failed_for_good(&format!("the payload of {COMMAND_KIND} must be {PAYLOAD_FORM}: {cause}"))
        };
        // serde would read a struct from an array too.
        if !payload.starts_with('{') {
            return Err(refuse("it is not an object"));
        }
        let Payload { argv, index } = serde_json::from_str(payload).map_err(|error| refuse(&error.to_string()))?;
        let mut words = argv.into_iter().map(OsString::from);
        let path = words.next().filter(|path| !path.is_empty()).ok_or_else(|| refuse("argv names no program"))?;
        Ok(Self { path, arguments: words.collect(), input: String::new(), has_result: false, index })
    }
}
