//! An OpenTelemetry provider that keeps its spans in memory.
//!
//! It is global, so it starts no trace: the jobs of other tests must keep their metadata.

use std::{
    borrow::Cow,
    sync::{Mutex, Once},
    time::SystemTime,
};

use opentelemetry::{
    Context, InstrumentationScope, KeyValue, global,
    trace::{Span, SpanBuilder, SpanContext, SpanId, Status, TraceContextExt, TraceId, Tracer, TracerProvider},
};

static ENDED: Mutex<Vec<RecordedSpan>> = Mutex::new(Vec::new());

#[derive(Clone, Debug)]
pub struct RecordedSpan {
    pub name: String,
    pub context: SpanContext,
    pub parent: SpanId,
    pub attributes: Vec<KeyValue>,
    pub status: Status,
}

pub fn record_spans() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| global::set_tracer_provider(Recorder));
}

pub fn ended_spans(trace: TraceId) -> Vec<RecordedSpan> {
    ENDED.lock().unwrap().iter().filter(|span| span.context.trace_id() == trace).cloned().collect()
}

struct Recorder;

impl TracerProvider for Recorder {
    type Tracer = Self;

    fn tracer_with_scope(&self, _: InstrumentationScope) -> Self {
        Self
    }
}

impl Tracer for Recorder {
    type Span = RecordedSpan;

    fn build_with_context(&self, builder: SpanBuilder, parent: &Context) -> RecordedSpan {
        let parent = parent.span().span_context().clone();
        let (id, state) = (SpanId::from(fastrand::u64(1..)), parent.trace_state().clone());
        RecordedSpan {
            name: builder.name.into(),
            context: SpanContext::new(parent.trace_id(), id, parent.trace_flags(), false, state),
            parent: parent.span_id(),
            attributes: builder.attributes.unwrap_or_default(),
            status: Status::Unset,
        }
    }
}

impl Span for RecordedSpan {
    fn span_context(&self) -> &SpanContext {
        &self.context
    }

    fn is_recording(&self) -> bool {
        self.context.is_valid()
    }

    fn set_attribute(&mut self, attribute: KeyValue) {
        self.attributes.push(attribute);
    }

    fn set_status(&mut self, status: Status) {
        self.status = status;
    }

    fn update_name<T: Into<Cow<'static, str>>>(&mut self, name: T) {
        self.name = name.into().into();
    }

    fn add_event_with_timestamp<T: Into<Cow<'static, str>>>(&mut self, _: T, _: SystemTime, _: Vec<KeyValue>) {}

    fn add_link(&mut self, _: SpanContext, _: Vec<KeyValue>) {}

    fn end_with_timestamp(&mut self, _: SystemTime) {
        if self.is_recording() {
            ENDED.lock().unwrap().push(self.clone());
        }
    }
}
