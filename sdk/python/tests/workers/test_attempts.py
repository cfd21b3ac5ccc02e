"""The test kit's ways to run handlers."""

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from slotwise import App, Context, InvalidArgument, Peer, StopReason
from slotwise.testing import Attempt, Server, work_until_empty
from slotwise.views import BatchResult

from . import tasks


def test_an_attempt_needs_no_database() -> None:
    assert Attempt().run(tasks.add, 1, b=2).result == 3
    assert Attempt().run(tasks.add_async, 1, 2).result == 3

    talked = Attempt(metadata="bracket").run(tasks.talk, "a")
    assert talked.log == "before\nprint a\nWARNING tasks: logging a\nlog a\nafter\n"
    assert talked.progress == {"step": 999}

    given = Attempt(devices={"gpu": ["1"]}, member=0, peers=[Peer("a")], parent_results={7: "seven"})
    seen = given.run(tasks.describe).result
    assert (seen["devices"], seen["peers"], seen["parents"]) == ({"gpu": ["1"]}, ["a"], ["seven"])
    batch = [BatchResult(number, "completed", number, None) for number in (1, 2)]
    assert Attempt(batches={"b": batch}).run(tasks.total, "b").result == 3
    assert Attempt(batches={"b": batch}, parent_results={7: 0}).run(tasks.gather, "b").result == [0, 1, 2]


def test_an_attempt_shows_how_it_ended_and_can_be_resumed() -> None:
    assert Attempt().run(tasks.end, "give_up").outcome == "gave_up"
    snoozed = Attempt().run(tasks.end, "snooze")
    assert (snoozed.outcome, snoozed.delay) == ("snoozed", 0)
    assert Attempt(stop_reason=StopReason.TIMED_OUT).run(tasks.wait_for_file, "never").error == "stopped: timed_out"

    first = Attempt().run(tasks.publish)
    with pytest.raises(RuntimeError, match="once"):
        _ = first.result
    assert Attempt().resume(first).run(tasks.publish).result == first.checkpoints["upload"]["at"]


def test_a_handler_runs_in_the_trace_that_its_metadata_names() -> None:
    app = App(opentelemetry=True)

    @app.job
    async def trace_id(context: Context) -> int:
        return trace.get_current_span().get_span_context().trace_id

    assert Attempt(metadata={"traceparent": f"00-{7:032x}-{1:016x}-01"}).run(trace_id).result == 7


def test_a_failure_is_an_error_of_its_span_and_a_snooze_is_not(monkeypatch: pytest.MonkeyPatch) -> None:
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    end = App(opentelemetry=True).job(tasks.end.handler)

    assert [Attempt().run(end, how).outcome for how in ("snooze", "raise")] == ["snoozed", "failed"]
    assert [span.status.is_ok for span in spans.get_finished_spans()] == [True, False]


def test_a_queue_is_worked_until_it_is_empty(slotwise_server: Server) -> None:
    with slotwise_server.database(scheduler=False) as database:
        app, seen = App(database.url), list[int]()

        @app.job
        def count_down(context: Context, number: int) -> None:
            seen.append(number)
            if number:
                count_down.options(depends_on=[context.job_id]).enqueue(number - 1)

        count_down.enqueue(2)
        count_down.options(delay=3600).enqueue(9)
        work_until_empty(app)
        assert seen == [2, 1, 0]

        count_down.options(requires="gpu").enqueue(0)
        with pytest.raises(InvalidArgument, match="cannot run job"):
            work_until_empty(app)

        app.client.configure_queue("small", max_resources={"slots": 1})
        count_down.options(queue="small", slots=2).enqueue(0)
        with pytest.raises(InvalidArgument, match="max_resources"):
            work_until_empty(app, "small", timeout=60)
        app.close()
