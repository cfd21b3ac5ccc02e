//! Runs a program for each assignment.

mod environment;
mod group;
mod output;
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

use self::{group::Group, output::Output, watchdog::Watchdog};
use super::{Context, handler::Handler, outcome::Outcome};
use crate::store::worker::reports::ReportKind;

/// How long the pipes may stay open after the program has ended, held by something that it left behind.
const LINGER: Duration = Duration::from_millis(250);

/// A program and its arguments.
pub(crate) struct Program {
    pub path: OsString,
    pub arguments: Vec<OsString>,
    /// Whether the worker has `gpu` devices, so that a job which got none must see none.
    pub hands_out_gpus: bool,
    pub watchdog: Watchdog,
}

impl Program {
    pub(crate) fn into_handler(self) -> Handler {
        let program = Arc::new(self);
        Arc::new(move |payload, context| program.clone().handle(payload, context).boxed())
    }

    async fn handle(self: Arc<Self>, payload: String, context: Context) -> Outcome {
        let (job, attempt) = (context.job_id(), context.attempt());
        match self.run(payload, &context).await {
            Ok((status, output)) => {
                let outcome = output.into_outcome(status);
                match outcome.kind {
                    ReportKind::Complete => tracing::info!(%job, attempt, "the command succeeded"),
                    _ => tracing::warn!(%job, attempt, "the command failed ({status})"),
                }
                outcome
            }
            Err(error) => {
                let error = format!("cannot run {:?}: {error}", self.path);
                tracing::warn!(%job, attempt, "{error}");
                Outcome::failed(&error)
            }
        }
    }

    /// Dropping this future, as the end of the grace period does, kills the whole group.
    async fn run(&self, payload: String, context: &Context) -> io::Result<(ExitStatus, Output)> {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        environment::prepare(&mut command, context, self.hands_out_gpus);
        let mut group = Group::spawn(command, &self.watchdog)?;
        let (mut stdin, stdout, stderr) = group.take_pipes();

        // A program is free not to read its input.
        let mut feeding = JoinSet::new();
        feeding.spawn(async move { stdin.write_all(payload.as_bytes()).await });
        let mut output = Output::default();
        let status = until_ended(&mut group, output.capture(stdout, stderr), context).await?;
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
    let _ = timeout(LINGER, capture).await;
    Ok(status)
}
