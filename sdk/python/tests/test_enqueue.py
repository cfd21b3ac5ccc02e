import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

import psycopg
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from sql_worker import SqlWorker

import slotwise
from slotwise import App, NewJob, _options, _tracing
from slotwise.testing import Database


@dataclass
class Total:
    amount: Decimal


def add(context: object, a: Decimal, b: int = 1) -> Total:
    return Total(a + b)


def test_the_keywords_are_the_arguments_in_the_catalog(sql: psycopg.Connection[Any]) -> None:
    for function, declared, others in [
        ("enqueue", _options.Options, {"kind", "payload"}),
        ("update_job", _options.Changes, {"job_id"}),
        ("find_jobs", _options.Filters, set()),
        ("cancel_jobs", _options.Filters, set()),
        ("retry_jobs", _options.Filters, set()),
        ("update_jobs", _options.Filters, {"changes"}),
        ("configure_queue", _options.QueueSettings, {"queue"}),
        ("configure_pool", _options.PoolSettings, {"pool"}),
    ]:
        catalog = "select proargnames from pg_proc where pronamespace = 'slotwise'::regnamespace and proname = %s"
        [(arguments,)] = sql.execute(catalog, [function])
        assert set(declared.__annotations__) == set(arguments) - others, function


def test_options_are_stored_and_later_ones_replace_defaults(app: App) -> None:
    job = app.job(queue="sums", priority=1, tenant="acme", resources={"gpu": 1})(add)
    parent = job.enqueue(a=Decimal(1))
    options: slotwise.Options = {
        "priority": 5,
        "tenant": None,
        "run_at": datetime(2999, 1, 2, 3, 4, 5, 6, timezone(timedelta(hours=2))),
        "timeout": timedelta(days=2, microseconds=1),
        "resources": {"memory": "4Gi", "cpu": 0.5},
        "prefers": {"zone=a": 100},
        "metadata": ["it's 100%", {"a": None}],
    }
    child = job.options(**options).options(depends_on={parent}, retry_delay=1.5, sticky_wait="2 minutes")
    stored = child.enqueue(Decimal(2), b=3).fetch()

    assert (stored.kind, stored.queue, stored.payload) == ("add", "sums", {"a": 2, "b": 3})
    assert {name: stored.options[name] for name in options} == options
    assert stored.options["depends_on"] == [parent.id]
    assert (stored.options["retry_delay"], stored.options["sticky_wait"]) == (timedelta(0, 1.5), timedelta(0, 120))
    assert job.enqueue(a=Decimal(1)).fetch().options["priority"] == 1


def test_a_large_id_and_a_long_number_keep_every_digit(app: App, sql: psycopg.Connection[Any]) -> None:
    sql.execute("select setval('slotwise.job_id', 9007199254740992)")
    amount = Decimal("12345678901234567890.123456789012345678900")
    job = app.job(add).enqueue(a=amount)
    assert job.id == 9007199254740993
    assert sql.execute("select payload ->> 'a' from slotwise.jobs").fetchall() == [(str(amount),)]

    SqlWorker(sql, "add").call("complete", job.id, f'{{"amount": {amount}}}')
    assert job.wait() == asyncio.run(job.wait_async()) == Total(amount)
    assert app.client.wait(job) == job.fetch().result == asyncio.run(job.fetch_async()).result == {"amount": amount}


def test_a_list_is_stored_whole_and_in_order_or_not_at_all(app: App) -> None:
    jobs = app.client.enqueue_many(NewJob("index", n, unique_key=key) for n, key in enumerate("aba"))
    assert [job.created for job in jobs] == [True, True, False]
    assert [job.fetch().payload for job in jobs] == [0, 1, 0]
    assert app.client.enqueue_many([]) == []

    with pytest.raises(slotwise.InvalidArgument, match=r"^jobs\[1\]: slots"):
        asyncio.run(app.async_client.enqueue_many([NewJob("index"), NewJob("index", slots=0)]))
    assert len(app.client.jobs()) == 2


def test_on_conflict_changes_the_holder_of_a_key(app: App) -> None:
    job = app.job(unique_key="7", on_conflict="replace", delay="1 hour")(add)
    first, second = job.enqueue(a=Decimal(1)), job.enqueue(a=Decimal(2))
    assert (second.id, second.created, first.fetch().payload) == (first.id, False, {"a": 2})


def test_bad_input_names_its_cause_and_stores_nothing(app: App) -> None:
    cases: list[tuple[NewJob, type[slotwise.Error], str, str | None]] = [
        (NewJob("a", requires="vram>="), slotwise.InvalidArgument, "^requires", "22023"),
        (NewJob("a", gang=5000), slotwise.LimitExceeded, "^gang", "54000"),
        (NewJob("a", depends_on=[404]), slotwise.NotFound, "404", "P0002"),
        (NewJob("a", "\0"), slotwise.InvalidArgument, "cannot store", "22P05"),
        (NewJob("a", "\ud800"), slotwise.InvalidArgument, "cannot store", None),
        (NewJob("a", {"x": float("inf")}), slotwise.InvalidArgument, r"^payload\.x: JSON has no inf", None),
        (NewJob("a", run_at=datetime(2030, 1, 1)), slotwise.InvalidArgument, "^run_at needs a time zone", None),
    ]
    for job, error, message, sqlstate in cases:
        with pytest.raises(error, match=message) as raised:
            app.client.enqueue(job)
        assert (raised.value.sqlstate, raised.value.is_transient) == (sqlstate, False)
    assert app.client.jobs() == []


def test_middleware_surrounds_both_clients_and_changes_only_its_copy(app: App) -> None:
    seen = []

    @app.around_enqueue
    def outer(jobs: list[NewJob]) -> Iterator[None]:
        for job in jobs:
            job.options["tenant"] = "acme"
        try:
            yield
        except slotwise.InvalidArgument:
            seen.append("swallowed")

    @app.around_enqueue
    def inner(jobs: list[NewJob]) -> Iterator[None]:
        seen.append(f"before {jobs[0].options['tenant']}")
        yield
        seen.append("after")

    job = NewJob("a")
    app.client.enqueue(job)
    asyncio.run(app.async_client.enqueue_many([job]))
    with pytest.raises(slotwise.Error, match="not stored"):
        app.client.enqueue(NewJob("a", slots=0))

    assert seen == ["before acme", "after", "before acme", "after", "before acme", "swallowed"]
    assert len(app.client.jobs(tenant="acme")) == 2
    assert job.options == {}


def test_trace_context_travels_in_the_metadata(slotwise_database: Database, monkeypatch: pytest.MonkeyPatch) -> None:
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)

    with provider.get_tracer("test").start_as_current_span("request"):
        jobs = App(opentelemetry=True).client.enqueue_many(NewJob("a", metadata=m) for m in (None, {"mine": 1}, [1]))
        untraced = App().client.enqueue(NewJob("a"))
    absent, mapping, other = (job.fetch().options["metadata"] for job in jobs)
    assert (mapping, other, untraced.fetch().options["metadata"]) == ({"mine": 1, **absent}, [1], None)

    with _tracing.run_span("a", jobs[0].id, 1, absent):
        pass
    enqueue, request, run = spans.get_finished_spans()
    assert enqueue.parent == request.context
    assert run.parent and enqueue.context and run.parent.span_id == enqueue.context.span_id
