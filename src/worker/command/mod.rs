//! Runs a program for each assignment.

mod environment;
mod gpus;
mod group;
mod invocation;
mod output;
mod scratch;
pub(crate) mod socket;
pub(crate) mod watchdog;

use std::{
    ffi::OsString,
    io,
    pin::pin,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{FusedFuture, maybe_done},
};
use nix::sys::signal::Signal;
use tokio::{io::AsyncWriteExt, process::Command, select, task::JoinSet, time::timeout};

pub(crate) use self::{
    environment::{Environment, WORKER_URL},
    gpus::Gpus,
    invocation::COMMAND_KIND,
};
use self::{
    group::Group,
    invocation::Invocation,
    output::{Output, exit_status},
    scratch::Scratch,
    watchdog::Watchdog,
};
use super::{Context, handler::Handler, outcome::Outcome};
use crate::store::worker::reports::ReportKind;

/// How long the pipes may stay open after the program has ended, held by something that it left behind.
const LINGER: Duration = Duration::from_millis(250);

/// How a worker runs its commands.
pub(crate) struct Program {
    /// The program and arguments for every kind but [`COMMAND_KIND`].
    pub command: Vec<OsString>,
    /// Whether the standard output of `command` is its result.
    pub has_result: bool,
    pub environment: Environment,
    pub watchdog: Watchdog,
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
            Ok((status, output)) => {
                let outcome = output.into_outcome(status);
                match outcome.kind {
                    ReportKind::Complete => tracing::info!(%job, attempt, "the command succeeded"),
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

    /// Dropping this future, as the end of the grace period does, kills the whole group.
    async fn run(&self, invocation: &mut Invocation, context: &Context) -> io::Result<(ExitStatus, Output)> {
        let mut command = Command::new(&invocation.path);
        command.args(&invocation.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.environment.prepare(&mut command, context);
        let _scratch = Scratch::offer(&mut command, context);
        let mut group = Group::spawn(command, !invocation.has_result, &self.watchdog)?;
        let (mut stdin, stdout, stderr) = group.take_pipes();

        // A program is free not to read its input.
        let mut feeding = JoinSet::new();
        let input = std::mem::take(&mut invocation.input);
        feeding.spawn(async move { stdin.write_all(input.as_bytes()).await });
        let mut output = Output::new(stdout, stderr, invocation.has_result);
        let status = until_ended(&mut group, output.capture(context), context).await?;
        output.drain(context).await;
        Ok((status, output))
    }
}

/// Drives `capture` until the program has ended, and nothing that it left behind is worth waiting for.
async fn until_ended(group: &mut Group<'_>, capture: impl Future, context: &Context) -> io::Result<ExitStatus> {
    let mut capture = pin!(maybe_done(capture));
    let mut terminated = false;
    let status = loop {
        select! {
            status = group.leader.wait() => break status?,
            () = &mut capture, if !capture.is_terminated() => {}
            () = context.cancelled(), if !terminated => {
                group.signal(Signal::SIGTERM);
                terminated = true;
            }
        }
    };
    // After a stop, the program's children have the rest of the grace period too.
    let _ = timeout(if terminated { Duration::MAX } else { LINGER }, &mut capture).await;
    group.signal(Signal::SIGKILL);
    Ok(status)
}
