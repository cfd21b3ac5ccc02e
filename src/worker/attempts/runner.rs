//! Tasks that each fill one slot, and take job after job for as long as any is waiting.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{
    handler::{Handler, catch_panic},
    held::HeldAssignments,
    outcome::Outcome,
};
use crate::{spans::in_attempt_span, store::worker::reports::ReportKind, worker::Context};

pub(crate) struct Runners {
    pub held: HeldAssignments,
    pub handlers: BTreeMap<String, Handler>,
    pub runtime: Handle,
    pub handlers_abort_themselves: bool,
    /// Ends the time of every attempt that was told to stop.
    pub abort: CancellationToken,
}

impl Runners {
    /// Called from the worker's own thread. A task that a runner spawned could be stuck behind its blocking handler.
    pub(crate) fn fill_slots(self: &Arc<Self>) {
        while self.held.claim_slot() {
            self.runtime.spawn(self.clone().run());
        }
    }

    async fn run(self: Arc<Self>) {
        let mut start = self.held.start_first();
        while let Some((payload, context)) = start {
            let started = Instant::now();
            let mut outcome = in_attempt_span(context.assignment(), catch_panic(self.attempt(payload, &context))).await;
            // Only the database knows whether that transaction committed. If it did, this report is refused.
            if context.completed_in_transaction() && outcome.kind == ReportKind::Complete {
                outcome = Outcome::failed("the handler completed the job in a transaction that did not commit");
            }
            tracing::debug!(job = %context.job_id(), attempt = context.attempt(), report = ?outcome.kind, "ended");
            start = self.held.finish_and_start_next(&context, outcome, started.elapsed());
            // Handlers that never wait must not keep the application's other tasks from their turn.
            tokio::task::coop::consume_budget().await;
        }
    }

    async fn attempt(&self, payload: String, context: &Context) -> Outcome {
        let kind = &context.assignment().kind;
        let Some(handler) = self.handlers.get(kind) else {
            return Outcome::failed(&format!("this worker has no handler for {kind}"));
        };
        let handling = async { handler(payload, context.clone()).await };
        #[cfg(feature = "tracing-layer")]
        let handling = crate::JobLogLayer::scope(context, handling);
        tokio::select! {
            // So that a handler which is ready at once costs no token and no timer.
            biased;
            outcome = handling => outcome,
            () = context.time_to_abort(), if !self.handlers_abort_themselves => {
                Outcome::failed("told to stop, and aborted after the grace period")
            }
        }
    }
}
