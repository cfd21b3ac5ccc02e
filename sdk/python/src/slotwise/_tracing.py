"""Passes OpenTelemetry's trace context from an enqueue to its handler, in the job's metadata."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ._endings import Backpressure, Snooze
from ._new_job import NewJob

_W3C_KEYS = ("traceparent", "tracestate")


def check_installed() -> None:
    try:
        import opentelemetry.trace  # noqa: F401
    except ImportError as cause:
        raise ImportError("App(opentelemetry=True) needs: pip install 'slotwise[opentelemetry]'") from cause


@contextmanager
def enqueue_span(jobs: list[NewJob]) -> Iterator[None]:
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    kinds = {job.kind for job in jobs}
    name = f"enqueue {kinds.pop()}" if len(kinds) == 1 else "enqueue"
    attributes: dict[str, str | int] = {"messaging.system": "slotwise", "messaging.batch.message_count": len(jobs)}
    with trace.get_tracer("slotwise").start_as_current_span(name, kind=trace.SpanKind.PRODUCER, attributes=attributes):
        carrier: dict[str, str] = {}
        TraceContextTextMapPropagator().inject(carrier)
        for job in jobs if carrier else ():
            metadata = job.options.get("metadata")
            if metadata is None or (isinstance(metadata, Mapping) and "traceparent" not in metadata):
                job.options["metadata"] = {**(metadata or {}), **carrier}
        yield


@contextmanager
def run_span(kind: str, job_id: int, attempt: int, metadata: object) -> Iterator[None]:
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    fields = metadata if isinstance(metadata, Mapping) else {}
    parent = TraceContextTextMapPropagator().extract(
        {key: fields[key] for key in _W3C_KEYS if isinstance(fields.get(key), str)}
    )
    attributes: dict[str, str | int] = {
        "messaging.system": "slotwise",
        "messaging.message.id": str(job_id),
        "slotwise.attempt": attempt,
    }
    release = None
    with trace.get_tracer("slotwise").start_as_current_span(f"run {kind}", parent, trace.SpanKind.CONSUMER, attributes):
        try:
            yield
        except (Snooze, Backpressure) as raised:
            # Raised outside the span, which would count it as an error.
            release = raised
    if release is not None:
        raise release
