//! Workers that a person starts and stops. Every line printed is a command or a comment for a POSIX shell.

use std::io::{Write, stdout};

use async_trait::async_trait;

use crate::provision::{Failure, Instance, Provisioner, Reach, Stop};

pub(crate) struct Manual {
    /// Quoted already.
    arguments: String,
}

impl Manual {
    /// `arguments` are those of `slotwise worker`, after its name.
    pub(crate) fn new(arguments: &[String]) -> anyhow::Result<Self> {
        // A terminal acts on these as they are printed or pasted, whatever quotes surround them.
        if let Some(argument) =
            arguments.iter().find(|argument| argument.contains(|c: char| c.is_control() && c != '\n'))
        {
            anyhow::bail!("{argument:?} has a control character, and could not be pasted; put the command in a script");
        }
        Ok(Self {
            arguments: arguments.iter().map(|argument| quoted(argument)).collect::<Result<Vec<_>, _>>()?.join(" "),
        })
    }
}

/// Leaves `--flag=` outside the quotes, where it is easier to read.
fn quoted(argument: &str) -> Result<String, shlex::QuoteError> {
    let is_flag = |flag: &str| flag.starts_with("--") && flag.chars().all(|c| c == '-' || c.is_ascii_lowercase());
    Ok(match argument.split_once('=') {
        Some((flag, value)) if is_flag(flag) => format!("{flag}={}", shlex::try_quote(value)?),
        _ => shlex::try_quote(argument)?.into_owned(),
    })
}

#[async_trait]
impl Provisioner for Manual {
    fn reach(&self) -> Reach {
        Reach::Nothing
    }

    async fn start(&mut self, _fleet: &str, name: &str) -> Result<(), Failure> {
        print(&format!("slotwise worker --name={name} {}", self.arguments))
    }

    async fn list(&mut self, _fleet: &str) -> Result<Vec<Instance>, Failure> {
        Ok(Vec::new())
    }

    async fn stop(&mut self, name: &str, _how: Stop) -> Result<(), Failure> {
        print(&format!("# {name} is not needed and holds no job: stop it, or do not start it"))
    }
}

fn print(line: &str) -> Result<(), Failure> {
    writeln!(stdout(), "{line}").map_err(|error| Failure::permanent(format_args!("cannot print a command: {error}")))
}
