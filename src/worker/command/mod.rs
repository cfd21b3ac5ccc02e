//! Runs a program for each assignment.

mod ending;
mod environment;
mod gpus;
mod group;
mod invocation;
mod output;
pub(crate) mod probe;
mod scratch;
pub(crate) mod socket;
pub(crate) mod watchdog;

use std::{ffi::OsString, io, sync::Arc};

use futures_util::FutureExt;
use tokio::{io::AsyncWriteExt, process::Command, select, sync::watch, task::JoinSet};

use self::{
    ending::{Ending, until_ended},
    group::Group,
    invocation::Invocation,
    output::{Output, exit_status},
    probe::Probe,
    scratch::Scratch,
    watchdog::Watchdogs,
};
pub(crate) use self::{
    environment::{Environment, WORKER_URL},
    gpus::Gpus,
    invocation::COMMAND_KIND,
};
use super::{
    Context,
    attempts::{handler::Handler, outcome::Outcome},
};
use crate::store::worker::reports::ReportKind;

/// How a worker runs its commands.
pub(crate) struct Program {
    /// The program and arguments for every kind but [`COMMAND_KIND`].
    pub command: Vec<OsString>,
    /// Whether the standard output of `command` is its result.
    pub has_result: bool,
    /// Says when `command` is ready.
    pub probe: Option<Probe>,
    pub environment: Environment,
    pub complete_on_stop: bool,
    pub watchdogs: Arc<Watchdogs>,
}

impl Program {
    pub(crate) fn into_handler(self) -> Handler {
        let program = Arc::new(self);
        Arc::new(move |payload, context| program.clone().handle(payload, context).boxed())
    }

    async fn handle(self: Arc<Self>, payload: String, context: Context) -> Outcome {
        let (job, attempt) = (context.job_id(), context.attempt());
        let mut invocation = match context.assignment().kind.as_str() {
            COMMAND_KIND => match Invocation::sent(&payload) {
                Ok(invocation) => invocation,
                Err(refusal) => return refusal,
            },
            _ => Invocation::of_worker(&self.command, self.has_result, payload),
        };
        match self.run(&mut invocation, &context).await {
            Ok((ending, output)) => {
                let status = ending.status;
                let outcome = ending.judge(output.into_outcome(status), self.complete_on_stop);
                match outcome.kind {
                    ReportKind::Complete => tracing::info!(%job, attempt, "the command succeeded"),
                    _ if ending.was_stopped() => tracing::info!(%job, attempt, "the command was stopped ({status})"),
                    _ => tracing::warn!(%job, attempt, "the command failed ({status})"),
                }
                Outcome { exit_status: exit_status(status), ..outcome }
            }
            Err(error) => {
                // What a shell gives.
                let exit_status = Some(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 });
                let error = format!("cannot run {:?}: {error}", invocation.path);
                tracing::warn!(%job, attempt, "{error}");
                context.log(&format!("[slotwise: {error}]"));
                Outcome { exit_status, ..Outcome::failed(&error) }
            }
        }
    }

    async fn run(&self, invocation: &mut Invocation, context: &Context) -> io::Result<(Ending, Output)> {
        let mut command = Command::new(&invocation.path);
        command.args(&invocation.arguments);
        self.environment.prepare(&mut command, context);
        command.env("SLOTWISE_INDEX", invocation.index.map(|index| index.to_string()).unwrap_or_default());
        let (probe, probes) = watch::channel(self.probe.clone().filter(|_| context.assignment().kind != COMMAND_KIND));
        let scratch = Scratch::offer(&mut command, context, probe);
        let (mut group, (mut stdin, stdout, stderr)) =
            Group::spawn(&command, scratch.as_ref().map(Scratch::path), !invocation.has_result, &self.watchdogs)
                .await?;

        // A program is free not to read its input.
        let mut feeding = JoinSet::new();
        let input = std::mem::take(&mut invocation.input);
        feeding.spawn(async move { stdin.write_all(input.as_bytes()).await });
        let mut output = Output::new(stdout, stderr, invocation.has_result);
        let ending = select! {
            ending = until_ended(&mut group, output.capture(context), context) => ending,
            never = probe::run(probes, context) => match never {},
        };
        output.drain(context).await;
        Ok((ending, output))
    }
}
