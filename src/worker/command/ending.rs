//! Waits for a command to end, stops it when it must, and says what a stop makes of its job.

use std::{future::pending, os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use nix::sys::signal::Signal;
use tokio::{select, time::timeout};

use super::group::Group;
use crate::{Context, worker::attempts::outcome::Outcome};

/// How long what a command leaves behind may go on, as a `tee` that has yet to pass on its last lines.
const LINGER: Duration = Duration::from_millis(250);
/// A supervisor signals one process after another, so the worker may get its signal this much later than a command.
const WORKER_SIGNALLED_WITHIN: Duration = Duration::from_secs(1);
/// The same for its watchdog. This is shorter, because every command that ends during a shutdown waits for it.
const WATCHDOG_SIGNALLED_WITHIN: Duration = Duration::from_millis(100);
const COMPLAIN_AFTER: Duration = Duration::from_secs(5);

pub(super) struct Ending {
    pub status: ExitStatus,
    stopped_by: Option<Stopper>,
}

#[derive(Clone, Copy)]
enum Stopper {
    Worker,
    /// It signalled the command along with the worker.
    Supervisor,
}

impl Ending {
    pub(super) fn was_stopped(&self) -> bool {
        self.stopped_by.is_some()
    }

    /// `outcome` is what the exit would mean had nobody stopped the command.
    pub(super) fn judge(&self, outcome: Outcome, complete_on_stop: bool) -> Outcome {
        match self.stopped_by {
            None => outcome,
            Some(_) if complete_on_stop && self.status.success() => outcome,
            Some(Stopper::Supervisor) => Outcome::handed_back(),
            // The reason for the stop decides what becomes of a failure.
            Some(Stopper::Worker) if self.status.success() => {
                Outcome::failed("the command was told to stop, so its exit status 0 does not complete the job")
            }
            Some(Stopper::Worker) => outcome,
        }
    }
}

/// Drives `capture` until the command and all that it started have ended.
pub(super) async fn until_ended(group: &mut Group<'_>, capture: impl Future, context: &Context) -> Ending {
    let capture = async {
        capture.await;
        pending().await
    };
    select! {
        ending = end(group, context) => ending,
        never = capture => never,
    }
}

async fn end(group: &mut Group<'_>, context: &Context) -> Ending {
    while group.status.is_none() && !context.is_cancelled() {
        select! {
            biased;
            () = group.changed() => {}
            () = context.cancelled() => {}
        }
    }
    let stopped_by = if group.status.is_none() {
        Some(Stopper::Worker)
    } else {
        is_stopped_with_worker(group, context).await.then_some(Stopper::Supervisor)
    };
    match stopped_by {
        Some(Stopper::Supervisor) if group.was_signalled => {}
        Some(_) => group.terminate().await,
        None => {}
    }

    select! {
        biased;
        () = group.until_all_ended() => {}
        // What a stopped command leaves behind may be saving its work, and has as long for that as the command.
        () = context.time_to_abort(), if stopped_by.is_some() => {}
        () = tokio::time::sleep(LINGER), if stopped_by.is_none() => {}
    }
    if timeout(COMPLAIN_AFTER, group.kill()).await.is_err() {
        tracing::warn!(job = %context.job_id(), "a process of this job outlasts SIGKILL; the job ends when it does");
        group.until_all_ended().await;
    }
    Ending { status: group.status.expect("a command exits before all has ended"), stopped_by }
}

/// Whether a command that has exited got a signal that was sent to every process of the worker, in whatever order.
async fn is_stopped_with_worker(group: &mut Group<'_>, context: &Context) -> bool {
    let died_of_signal = group.status.is_some_and(is_from_request_to_end);
    if died_of_signal || group.was_signalled {
        let _ = timeout(WORKER_SIGNALLED_WITHIN, context.shutting_down()).await;
    }
    if !context.is_shutting_down() {
        return false;
    }
    let signalled = async {
        while !group.was_signalled {
            group.changed().await;
        }
    };
    timeout(WATCHDOG_SIGNALLED_WITHIN, signalled).await.is_ok() || died_of_signal
}

/// A shell passes on its child's death by a signal as 128 plus the number.
fn is_from_request_to_end(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    signal.is_some_and(|signal| signal == Signal::SIGTERM as i32 || signal == Signal::SIGINT as i32)
}
