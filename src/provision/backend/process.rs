//! Workers as child processes.
//!
//! Each child shuts down when its standard input closes. Only this process holds that pipe open, so the children end
//! with it however it ends, and still get to hand back their jobs.

use std::{
    collections::BTreeMap,
    io::{self, ErrorKind},
    process::Stdio,
};

use async_trait::async_trait;
use tokio::process::{Child, Command};

use crate::provision::{Failure, Instance, Provisioner, Reach, Stop};

pub(crate) struct Processes<Describe> {
    command_for: Describe,
    children: BTreeMap<String, Child>,
}

impl<Describe: Fn(&str) -> Result<Command, Failure>> Processes<Describe> {
    /// `command_for` is given the worker's name.
    pub(crate) fn new(command_for: Describe) -> Self {
        Self { command_for, children: BTreeMap::new() }
    }
}

#[async_trait]
impl<Describe: Fn(&str) -> Result<Command, Failure> + Send> Provisioner for Processes<Describe> {
    fn reach(&self) -> Reach {
        Reach::Own
    }

    async fn start(&mut self, _fleet: &str, name: &str) -> Result<(), Failure> {
        let mut command = (self.command_for)(name)?;
        // In a group of its own, so that Ctrl-C reaches the provisioner alone, which drains before it stops.
        let child = command.stdin(Stdio::piped()).process_group(0).kill_on_drop(true).spawn();
        self.children.insert(name.to_owned(), child.map_err(|error| not_spawned(&command, &error))?);
        Ok(())
    }

    async fn list(&mut self, _fleet: &str) -> Result<Vec<Instance>, Failure> {
        let look = |(name, child): (&String, &mut Child)| match child.try_wait().map_err(Failure::transient)? {
            None => Ok(Instance::alive(name)),
            Some(status) => Ok(Instance::ended(name, Failure::transient(status))),
        };
        self.children.iter_mut().map(look).collect()
    }

    async fn stop(&mut self, name: &str, how: Stop) -> Result<(), Failure> {
        match (self.children.get_mut(name), how) {
            (Some(child), Stop::Graceful) => child.stdin = None,
            (Some(child), Stop::Forced) if child.id().is_some() => child.start_kill().map_err(Failure::transient)?,
            _ => drop(self.children.remove(name)),
        }
        Ok(())
    }
}

fn not_spawned(command: &Command, error: &io::Error) -> Failure {
    let cause = format!("cannot run {:?}: {error}", command.as_std().get_program());
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::ArgumentListTooLong => Failure::permanent(cause),
        _ => Failure::transient(cause),
    }
}
