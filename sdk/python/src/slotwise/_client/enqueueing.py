"""Stores jobs, through the application's middleware."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from .. import _json, _tracing
from .._handle import JobHandle
from .._new_job import NewJob
from ..errors import Error, InvalidArgument
from .steps import Query, Steps

if TYPE_CHECKING:
    from .._app import App

# Text in and out, which every driver treats alike.
_ENQUEUE = (
    "select cast(json_agg(json_build_array(id, created)) as text) "
    "from slotwise.enqueue_many(cast(cast(%s as text) as jsonb))"
)


def enqueue(app: App, job: NewJob, connection: object | None) -> Steps[JobHandle]:
    try:
        [handle] = yield from enqueue_many(app, [job], connection)
    except Error as error:
        if str(error).startswith("jobs[0]: "):
            error.args = (str(error).removeprefix("jobs[0]: "),)
        raise
    return handle


def enqueue_many(app: App, given: Iterable[NewJob], connection: object | None) -> Steps[list[JobHandle]]:
    jobs = list(given)
    for index, job in enumerate(jobs):
        if not isinstance(job, NewJob):
            raise TypeError(f"jobs[{index}]: expected a NewJob, as from definition.new(...), not {type(job).__name__}")
    if not jobs:
        return []
    if not app._enqueue_middleware and not app.opentelemetry:
        return (yield from _store(app, jobs, connection))

    jobs = [job._copy() for job in jobs]
    with ExitStack() as stack:
        for middleware in app._enqueue_middleware:
            # A list of its own, since the caller is owed a handle for each job.
            stack.enter_context(middleware(jobs.copy()))
        if app.opentelemetry:
            stack.enter_context(_tracing.enqueue_span(jobs))
        return (yield from _store(app, jobs, connection))
    raise Error("the jobs were not stored, and enqueue middleware swallowed the error")


def _store(app: App, jobs: list[NewJob], connection: object | None) -> Steps[list[JobHandle]]:
    text = "[" + ",".join(_encode(index, job) for index, job in enumerate(jobs)) + "]"
    stored: list[Any]
    if app._captured is None:
        [row] = yield Query(_ENQUEUE, [text], connection)
        stored = _json.loads(row)
    else:
        # No real job has a negative id.
        stored = [(-len(app._captured) - number, True) for number in range(1, len(jobs) + 1)]
        app._captured += jobs
    return [JobHandle(app, id, created, job._signature) for job, (id, created) in zip(jobs, stored, strict=True)]


def _encode(index: int, job: NewJob) -> str:
    try:
        return _json.dumps(job._for_sql())
    except ValueError as cause:
        raise InvalidArgument(f"jobs[{index}]: {cause}") from None
