//! The spans, from the application's global tracer provider. Without one, the caller's context still passes on.

use opentelemetry::{
    Context, KeyValue,
    context::FutureExt,
    global,
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt},
};

use super::carrier::Carrier;
use crate::{
    Result,
    job::Arguments,
    store::worker::{assignments::Assignment, reports::ReportKind},
    worker::attempts::outcome::Outcome,
};

/// The span of one call that enqueues a job or a list.
pub(crate) struct EnqueueSpan {
    context: Context,
    carrier: Option<Carrier>,
    jobs: i64,
    /// The kind of all its jobs, if they have one.
    kind: Option<String>,
}

impl EnqueueSpan {
    pub(crate) fn start() -> Self {
        let context = start_span("enqueue".to_owned(), SpanKind::Producer, [], &Context::current());
        let carrier = Carrier::of(context.span().span_context());
        Self { context, carrier, jobs: 0, kind: None }
    }

    /// Makes the job's attempts children of this span.
    pub(crate) fn add(&mut self, mut job: Arguments) -> Arguments {
        let Some(carrier) = &self.carrier else { return job };
        if let Some(metadata) = carrier.added_to(job.metadata_text()) {
            job.set_metadata(metadata);
        }
        self.jobs += 1;
        if self.jobs == 1 {
            self.kind = Some(job.kind.clone());
        }
        self.kind.take_if(|kind| *kind != job.kind);
        job
    }

    pub(crate) async fn around<T>(self, storing: impl Future<Output = Result<T>>) -> Result<T> {
        if let Some(kind) = &self.kind {
            self.context.span().update_name(format!("enqueue {kind}"));
        }
        self.context.span().set_attribute(KeyValue::new("messaging.batch.message_count", self.jobs));
        let stored = storing.await;
        end_span(&self.context, stored.as_ref().err().map(ToString::to_string));
        stored
    }
}

/// Runs an attempt with its span as the current context, so that what it enqueues goes on in the same trace.
pub(crate) async fn in_attempt_span(assignment: &Assignment, attempt: impl Future<Output = Outcome>) -> Outcome {
    let parent = match assignment.metadata.as_deref().and_then(Carrier::read) {
        Some(enqueue) => Context::new().with_remote_span_context(enqueue),
        None => Context::new(),
    };
    let attributes = [
        KeyValue::new("messaging.destination.name", assignment.queue.clone()),
        KeyValue::new("messaging.message.id", assignment.job.to_string()),
        KeyValue::new("slotwise.attempt", i64::from(assignment.attempt)),
    ];
    let context = start_span(format!("run {}", assignment.kind), SpanKind::Consumer, attributes, &parent);
    // Below a span that is in no trace, the handler's own spans could not start one.
    let current = if context.span().span_context().is_valid() { context.clone() } else { parent };
    let outcome = attempt.with_context(current).await;
    let has_failed = matches!(outcome.kind, ReportKind::Fail { .. });
    end_span(&context, has_failed.then(|| outcome.text.clone().unwrap_or_default()));
    outcome
}

fn start_span(
    name: String,
    kind: SpanKind,
    attributes: impl IntoIterator<Item = KeyValue>,
    parent: &Context,
) -> Context {
    let attributes = [KeyValue::new("messaging.system", "slotwise")].into_iter().chain(attributes);
    let span = SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes);
    parent.with_span(span.start_with_context(&global::tracer("slotwise"), parent))
}

fn end_span(context: &Context, error: Option<String>) {
    if let Some(error) = error {
        context.span().set_status(Status::error(error));
    }
    context.span().end();
}
