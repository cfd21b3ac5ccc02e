"""Stores jobs, through the application's middleware."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Any

from .. import _json, _tracing
from .._handle import JobHandle
from .._new_job import NewJob
from ..errors import Error, InvalidArgument, LimitExceeded
from .steps import Query, Steps

if TYPE_CHECKING:
    from .._app import App

# Text in and out, which every driver treats alike.
_ENQUEUE = (
    "select cast(json_agg(json_build_array(id, created)) as text) "
    "from slotwise.enqueue_many(cast(cast(%s as text) as jsonb))"
)

# The database has both limits too, but an endless iterable or a huge text would never get there.
_MAX_JOBS = 100_000
_MAX_BYTES = 256 << 20


def enqueue(app: App, job: NewJob, connection: object | None) -> Steps[JobHandle]:
    try:
        [handle] = yield from enqueue_many(app, [job], connection)
    except Error as error:
        if str(error).startswith("jobs[0]: "):
            error.args = (str(error).removeprefix("jobs[0]: "),)
        raise
    return handle


def enqueue_many(app: App, given: Iterable[NewJob], connection: object | None) -> Steps[list[JobHandle]]:
    jobs = list(islice(given, _MAX_JOBS + 1))
    if len(jobs) > _MAX_JOBS:
        raise LimitExceeded(f"a list may have at most {_MAX_JOBS} jobs; split it")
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
    text = _encode_list(jobs)
    stored: list[Any]
    if app._captured is None:
        [row] = yield Query(_ENQUEUE, [text], connection)
        stored = _json.loads(row)
    else:
        # No real job has a negative id.
        stored = [(-len(app._captured) - number, True) for number in range(1, len(jobs) + 1)]
        app._captured += jobs
    return [JobHandle(app, id, created, job._signature) for job, (id, created) in zip(jobs, stored, strict=True)]


def _encode_list(jobs: list[NewJob]) -> str:
    texts, size = [], 0
    for index, job in enumerate(jobs):
        text = _encode(index, job)
        size += (len(text) if text.isascii() else len(text.encode(errors="replace"))) + 1
        if len(text) >= _MAX_BYTES:
            raise LimitExceeded(f"jobs[{index}]: the job is too large; the limit is 16 MiB for payload or metadata")
        if size >= _MAX_BYTES:
            raise LimitExceeded("a list of jobs may take at most 256 MiB; split it")
        texts.append(text)
    return "[" + ",".join(texts) + "]"


def _encode(index: int, job: NewJob) -> str:
    try:
        return _json.dumps(job._for_sql())
    except ValueError as cause:
        raise InvalidArgument(f"jobs[{index}]: {cause}") from None
