//! Trace context, from an enqueue to its handler.

use std::time::Duration;

use opentelemetry::{
    KeyValue,
    trace::{SpanContext, SpanId, Status, TraceContextExt, TraceFlags, TraceId},
};
use slotwise::{Client, Job, NewJob};

use super::*;
use crate::support::tracer::{RecordedSpan, ended_spans, record_spans};

const REQUEST: SpanId = SpanId::from_bytes([7; 8]);

fn new_trace() -> TraceId {
    record_spans();
    TraceId::from(fastrand::u128(1..))
}

fn in_request<T>(trace: TraceId, call: impl FnOnce() -> T) -> T {
    let request = SpanContext::new(trace, REQUEST, TraceFlags::SAMPLED, true, "shop=1".parse().unwrap());
    let _current = opentelemetry::Context::new().with_remote_span_context(request).attach();
    call()
}

#[tokio::test]
async fn a_job_and_the_list_that_it_enqueues_stay_in_the_callers_trace() {
    let (db, trace) = (Db::new().await, new_trace());
    let client = Client::new(db.pool.clone());
    let in_handler = client.clone();
    let worker = Worker::builder("w").handle(move |Task(follow_ups), _| {
        let client = in_handler.clone();
        async move {
            tokio::task::yield_now().await;
            if follow_ups == true {
                client.enqueue_many([Task(json!(1)), Task(json!(2))]).await?;
            }
            Ok(())
        }
    });
    let _running = RunningWorker::start(&db, worker).await;
    let first = in_request(trace, || client.enqueue(Task(json!(true)).metadata(json!({"user": 7})))).await.unwrap();
    eventually_eq(async || ended_spans(trace).len(), 5).await;

    let spans = ended_spans(trace);
    let mut parent = REQUEST;
    for (verb, count) in [("enqueue", 1), ("run", 1), ("enqueue", 1), ("run", 2)] {
        let children: Vec<_> = spans.iter().filter(|span| span.parent == parent).collect();
        let names: Vec<_> = children.iter().map(|span| span.name.clone()).collect();
        assert_eq!(names, vec![format!("{verb} {KIND}"); count], "{spans:#?}");
        assert_eq!(children[0].context.trace_state().header(), "shop=1");
        parent = children[0].context.span_id();
    }
    let enqueue = spans.iter().find(|span| span.parent == REQUEST).unwrap().context.span_id();
    assert_eq!(
        db.row(format!("select metadata from slotwise.jobs where id = {first}")).await["metadata"],
        json!({"user": 7, "traceparent": format!("00-{trace}-{enqueue}-01"), "tracestate": "shop=1"})
    );
}

#[tokio::test]
async fn each_attempt_continues_the_trace_that_another_language_stored() {
    let (db, trace) = (Db::new().await, new_trace());
    let worker = Worker::builder("w").handle(|Task(_), context| async move {
        match context.attempt() {
            1 => Err(context.snooze(Duration::ZERO)),
            2 => Err(anyhow::anyhow!("broken")),
            3 => panic!("on purpose"),
            _ => Ok(()),
        }
    });
    let _running = RunningWorker::start(&db, worker).await;
    let metadata = json!({"traceparent": format!("00-{trace}-{REQUEST}-01")});
    let id = db.enqueue(json!({"metadata": metadata, "retry_delay": "0"})).await;
    assert_eq!(finished(&db, id).await["state"], "completed");

    let spans = ended_spans(trace);
    let statuses: Vec<_> = spans.iter().map(|span| span.status.clone()).collect();
    let panicked = Status::error("the handler panicked: on purpose");
    assert_eq!(statuses, [Status::Unset, Status::error("broken"), panicked, Status::Unset]);
    let job = KeyValue::new("messaging.message.id", id.to_string());
    assert!(spans.iter().all(|span| span.parent == REQUEST && span.attributes.contains(&job)), "{spans:#?}");
}

#[tokio::test]
async fn a_refused_list_marks_its_span_and_a_job_outside_a_trace_gets_no_metadata() {
    let (db, trace) = (Db::new().await, new_trace());
    let jobs = [NewJob::new("a", ()), NewJob::new("b", ()).slots(0), NewJob::new("a", ())];
    let refusal = in_request(trace, || slotwise::enqueue_many(&db.pool, jobs)).await.unwrap_err();
    let [span]: [RecordedSpan; 1] = ended_spans(trace).try_into().unwrap();
    assert_eq!((&*span.name, span.status), ("enqueue", Status::error(refusal.to_string())));

    let id = slotwise::enqueue(&db.pool, NewJob::new("a", ())).await.unwrap();
    assert!(db.row(format!("select metadata from slotwise.jobs where id = {id}")).await["metadata"].is_null());
}
