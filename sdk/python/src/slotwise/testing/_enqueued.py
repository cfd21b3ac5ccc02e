"""Shows what the code under test has enqueued."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec

from .. import _json
from .._app import App
from .._definition import JobDefinition
from .._new_job import NewJob

P = ParamSpec("P")

_ALL = 2**31 - 1


@contextmanager
def capture(app: App) -> Iterator[list[NewJob]]:
    """Inside it, the app's enqueues go to this list, and need no database. So nothing checks the options' values."""
    outer = app._captured
    app._captured = []
    try:
        yield app._captured
    finally:
        app._captured = outer


def enqueued(definition: JobDefinition[..., Any]) -> list[NewJob]:
    """The jobs of this kind, oldest first: inside `capture` those captured, and otherwise the unfinished ones."""
    app = definition.app
    if app._captured is not None:
        return [job for job in app._captured if job.kind == definition.kind]
    stored = reversed(app.client.jobs(kind=definition.kind, max_count=_ALL))
    return [NewJob(job.kind, job.payload, **job.options) for job in stored if job.finished_at is None]


def assert_enqueued(definition: JobDefinition[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> NewJob:
    """Asserts that one of `enqueued` has these arguments, and returns the oldest, to assert on its options."""
    __tracebackhide__ = True
    wanted = _as_stored(definition._new(args, kwargs))
    jobs = enqueued(definition)
    for job in jobs:
        if _as_stored(job) == wanted:
            return job
    raise AssertionError(f"no {definition.kind} job has the payload {wanted}; found {list(map(_as_stored, jobs))}")


def _as_stored(job: NewJob) -> Any:
    return _json.loads(_json.dumps(job.payload))
