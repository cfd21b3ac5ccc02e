"""Takes jobs from the supervisor, runs them, and passes on its stops."""

import asyncio
import os
import queue
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._app import App
from .._context import Context
from .._endings import StopReason
from .._messages import RELEASED, Assignment, Outcome, failed
from .attempt import call, call_async, outcome_of_error
from .backend import WorkerBackend
from .capture import current_job, flush_output
from .channel import Channel


class Runner:
    """Runs many jobs at once: coroutines on the event loop, and functions on threads.

    The methods that start with `on_` are called on the channel's thread.
    """

    _output: int | None = None

    def __init__(self, app: App, channel: Channel, loop: asyncio.AbstractEventLoop, *, threads: int) -> None:
        self._app = app
        self._channel = channel
        self._loop = loop
        self._threads = ThreadPoolExecutor(threads, "slotwise-job")
        self._backend: WorkerBackend | None = None
        self._contexts: dict[int, Context] = {}
        self._tasks: dict[int, asyncio.Task[Any] | None] = {}

    def on_run(self, name: str, worker: str, rows: list[tuple[Any, ...]]) -> None:
        if self._backend is None or self._backend.worker != worker:
            self._backend = WorkerBackend(self._channel, name, worker, self._output)
        contexts = []
        for assignment in map(Assignment._make, rows):
            if definition := self._app.definitions.get(assignment.kind):
                context = self._contexts[assignment.id] = Context(assignment, definition, self._backend)
                contexts.append(context)
            else:
                error = f"the app has no job of kind {assignment.kind!r} any more; restart the worker"
                self._channel.send(("ended", assignment.id, failed(error)))
        self._start(contexts)

    def on_stop(self, assignment: int, reason: str) -> None:
        if context := self._contexts.get(assignment):
            context._stop(StopReason(reason))

    def on_abort(self, assignment: int) -> None:
        self._loop.call_soon_threadsafe(self._cancel, assignment)

    def abandon(self) -> None:
        """Ends what can be ended, now that the supervisor has gone."""
        self._threads.shutdown(wait=False)
        for assignment in list(self._contexts):
            self.on_stop(assignment, StopReason.EVICTED)
            self.on_abort(assignment)

    def _start(self, contexts: list[Context]) -> None:
        self._loop.call_soon_threadsafe(self._create_tasks, [job for job in contexts if job._definition.is_async])
        for context in contexts:
            if not context._definition.is_async:
                self._threads.submit(self._run, context)

    def _create_tasks(self, contexts: list[Context]) -> None:
        for context in contexts:
            self._loop.create_task(self._run_async(context))

    def _cancel(self, assignment: int) -> None:
        if task := self._tasks.get(assignment):
            task.cancel()

    def _run(self, context: Context) -> None:
        token = current_job.set(context if self._output is None else None)
        try:
            outcome = RELEASED if context._stop_reason else call(context)
        except BaseException as error:  # noqa: BLE001 - Even sys.exit ends only the job.
            outcome = outcome_of_error(context, error)
        current_job.reset(token)
        self._finish(context, outcome)

    async def _run_async(self, context: Context) -> None:
        # Only now, because a task that is cancelled before its first step would never report.
        self._tasks[context._assignment.id] = asyncio.current_task()
        current_job.set(context if self._output is None else None)
        try:
            outcome = RELEASED if context._stop_reason else await call_async(context)
        except BaseException as error:  # noqa: BLE001
            outcome = outcome_of_error(context, error)
        del self._tasks[context._assignment.id]
        self._finish(context, outcome)

    def _finish(self, context: Context, outcome: Outcome) -> None:
        del self._contexts[context._assignment.id]
        assert isinstance(context._backend, WorkerBackend)
        context._backend.flush_progress()
        self._report(context._assignment.id, outcome)

    def _report(self, assignment: int, outcome: Outcome) -> None:
        self._channel.post(("ended", assignment, outcome))


class SoleRunner(Runner):
    """Runs one job at a time on the main thread, as libraries that set signal handlers need.

    All that the process writes is that job's log.
    """

    def __init__(self, app: App, channel: Channel, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(app, channel, loop, threads=1)
        self._output = os.dup(2)
        self._queue: queue.SimpleQueue[Context | None] = queue.SimpleQueue()

    def work(self) -> None:
        while context := self._queue.get():
            own_environment = _set_environment(_gang_environment(context))
            if context._definition.is_async:
                self._loop.run_until_complete(self._run_async(context))
            else:
                self._run(context)
            _set_environment(own_environment)

    def end_work(self) -> None:
        self._queue.put(None)

    def on_abort(self, assignment: int) -> None:
        if assignment in self._tasks:
            super().on_abort(assignment)

    def _start(self, contexts: list[Context]) -> None:
        for context in contexts:
            self._queue.put(context)

    def _report(self, assignment: int, outcome: Outcome) -> None:
        flush_output()
        self._channel.send(("ended", assignment, outcome))


def _gang_environment(context: Context) -> dict[str, str | None]:
    """What `torch.distributed` reads."""
    if context.member is None:
        return {}
    peers = context.peers
    values = {
        "RANK": context.member,
        "WORLD_SIZE": len(peers),
        "LOCAL_RANK": 0,
        "MASTER_ADDR": peers[0].host,
        "MASTER_PORT": peers[0].port,
    }
    return {name: str(value) for name, value in values.items() if value is not None}


def _set_environment(values: dict[str, str | None]) -> dict[str, str | None]:
    """Returns the values that it replaced."""
    replaced = {name: os.environ.pop(name, None) for name in values}
    os.environ.update({name: value for name, value in values.items() if value is not None})
    return replaced
