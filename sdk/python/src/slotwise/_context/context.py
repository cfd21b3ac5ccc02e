"""The class that handlers see."""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NoReturn, ParamSpec, TypeVar

from .. import _json
from .._endings import Backpressure, GiveUp, Snooze, Stopped, StopReason
from .._messages import Assignment
from ..errors import AssignmentLost, InvalidArgument
from ..views import BatchResult
from .backend import Backend, Rows
from .values import Peer, batch_result, json_text, reader_for, results_by_id

if TYPE_CHECKING:
    from .._definition import JobDefinition
    from .._transactions import AsyncConnection, Connection

P = ParamSpec("P")
T = TypeVar("T")

_stop_lock = threading.RLock()


class Context:
    """A handler's first argument. Each method that waits has a twin for coroutines, whose name ends in `_async`."""

    __slots__ = ("_assignment", "_backend", "_completed_in_transaction", "_definition", "_stop_reason", "_stop_waiters")

    def __init__(self, assignment: Assignment, definition: JobDefinition[..., Any], backend: Backend) -> None:
        self._assignment = assignment
        self._definition = definition
        self._backend = backend
        self._completed_in_transaction = False
        self._stop_reason: StopReason | None = None
        self._stop_waiters: list[Callable[[], object]] = []

    def __repr__(self) -> str:
        return f"<attempt {self.attempt} of {self.kind} job {self.job_id}>"

    @property
    def job_id(self) -> int:
        return self._assignment.job_id

    @property
    def kind(self) -> str:
        return self._assignment.kind

    @property
    def queue(self) -> str:
        return self._assignment.queue

    @property
    def attempt(self) -> int:
        """From 1."""
        return self._assignment.attempt

    @property
    def attempts_left(self) -> int:
        """How many follow if this one fails."""
        return self._assignment.attempts_left

    @property
    def worker(self) -> str:
        return self._backend.name

    @property
    def metadata(self) -> Any:
        return _json.loads(self._assignment.metadata or "null")

    @property
    def time_left(self) -> float | None:
        """The seconds until the attempt passes its `timeout`, if it has one."""
        deadline = self._assignment.deadline
        return None if deadline is None else max(0.0, deadline - time.monotonic())

    @property
    def devices(self) -> dict[str, list[str]]:
        """The units that the job holds, such as `{"gpu": ["1"]}`."""
        return dict(_json.loads(self._assignment.devices or "{}"))

    @property
    def shares(self) -> dict[str, float]:
        """The fraction of its unit that the job holds, such as `{"gpu": 0.25}`, unless it asked for whole units.

        Nothing enforces a share: the handler must keep within it.
        """
        return dict(_json.loads(self._assignment.shares or "{}"))

    @property
    def member(self) -> int | None:
        """Its place in a gang, from 0."""
        return self._assignment.member

    @property
    def peers(self) -> list[Peer]:
        """All members of its gang in order, itself included."""
        peers = _json.loads(self._assignment.peers or "[]")
        return [Peer(peer["worker"], peer.get("address"), peer.get("host"), peer.get("port")) for peer in peers]

    def log(self, line: object) -> None:
        """Adds a line to the job's log, as `print` does, but from any thread. Never waits for the database."""
        self._backend.log(self._assignment.id, f"{line}\n")

    def set_progress(self, progress: object) -> None:
        """Shows any JSON in `jobs.progress`. The latest value wins, so a tight loop may call it."""
        # A loss that has become NaN is no reason to end a job.
        self._backend.set_progress(self._assignment.id, json_text("the progress", progress, nan_as_null=True))

    @property
    def stop_reason(self) -> StopReason | None:
        """None until the handler is told to stop. It should raise then, because a return still completes the job."""
        return self._stop_reason

    def raise_if_stopped(self) -> None:
        if self._stop_reason is not None:
            raise Stopped(self._stop_reason)

    def wait_for_stop(self, timeout: float | None = None) -> StopReason | None:
        """Sleeps until the handler is told to stop, or returns None after `timeout` seconds."""
        stopped = threading.Event()
        with self._calling_at_stop(stopped.set):
            stopped.wait(timeout)
        return self._stop_reason

    async def wait_for_stop_async(self, timeout: float | None = None) -> StopReason | None:
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        with (
            self._calling_at_stop(lambda: loop.call_soon_threadsafe(stopped.set)),
            contextlib.suppress(asyncio.TimeoutError),
        ):
            await asyncio.wait_for(stopped.wait(), timeout)
        return self._stop_reason

    def snooze(self, delay: float | timedelta) -> NoReturn:
        """Ends the attempt without using it up. The job runs again after `delay`."""
        raise Snooze(delay)

    def give_up(self, error: object) -> NoReturn:
        """Fails the job for good."""
        raise GiveUp(error)

    def backpressure(self) -> NoReturn:
        """Hands the job back, and pauses the worker until it finishes another or 5 s pass."""
        raise Backpressure

    def parent_results(self) -> dict[int, Any]:
        """The results of the jobs that it depends on, by id."""
        return results_by_id(self._backend.parent_results(self.job_id).result())

    async def parent_results_async(self) -> dict[int, Any]:
        return results_by_id(await asyncio.wrap_future(self._backend.parent_results(self.job_id)))

    def batch_results(self, batch: str) -> Iterator[BatchResult]:
        """Every job of the batch, finished or not, by id. They are read in pages."""
        after = 0
        while rows := self._backend.batch_results(batch, after).result():
            after = rows[-1][0]
            yield from map(batch_result, rows)

    async def batch_results_async(self, batch: str) -> AsyncIterator[BatchResult]:
        after = 0
        while rows := await asyncio.wrap_future(self._backend.batch_results(batch, after)):
            after = rows[-1][0]
            for row in rows:
                yield batch_result(row)

    def checkpoint(self, name: str, default: Any = None) -> Any:
        """The latest value that an attempt of this job saved under the name."""
        rows = self._backend.checkpoint(self.job_id, name).result()
        return _json.loads(rows[0][0]) if rows else default

    async def checkpoint_async(self, name: str, default: Any = None) -> Any:
        rows = await asyncio.wrap_future(self._backend.checkpoint(self.job_id, name))
        return _json.loads(rows[0][0]) if rows else default

    def save_checkpoint(self, name: str, value: object, *, connection: Connection | None = None) -> None:
        """Returns once the value has committed or, with `connection`, is part of that transaction."""
        text = json_text(f"the checkpoint {name!r}", value)
        if connection is None:
            self._check_held(self._backend.save_checkpoint(self._assignment.id, name, text).result()[0][0])
        else:
            self._check_held(self._backend.write_in(connection, self._assignment.id, name, text))

    async def save_checkpoint_async(
        self, name: str, value: object, *, connection: AsyncConnection | None = None
    ) -> None:
        text = json_text(f"the checkpoint {name!r}", value)
        if connection is None:
            rows = await asyncio.wrap_future(self._backend.save_checkpoint(self._assignment.id, name, text))
            self._check_held(rows[0][0])
        else:
            self._check_held(await self._backend.write_in_async(connection, self._assignment.id, name, text))

    def step(self, name: str, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls `work` and saves its value as a checkpoint. If that exists, returns it and does not call `work`.

        Every attempt gets the value as it reads from JSON, as the type that `work` says it returns.
        """
        read = reader_for(work)
        if rows := self._backend.checkpoint(self.job_id, name).result():
            return read(rows[0][0])
        value = work(*args, **kwargs)
        self.save_checkpoint(name, value)
        return read(_json.dumps(value))

    async def step_async(self, name: str, work: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T:
        read: Callable[[str], Any] = reader_for(work)
        if rows := await asyncio.wrap_future(self._backend.checkpoint(self.job_id, name)):
            text = rows[0][0]
        else:
            value = await work(*args, **kwargs)
            await self.save_checkpoint_async(name, value)
            text = _json.dumps(value)
        stored: T = read(text)
        return stored

    def complete_in(self, connection: Connection, result: object = None) -> None:
        """Completes the job in the transaction of `connection`, so that its writes happen exactly once.

        Raises `AssignmentLost` if the attempt no longer holds the job; let that roll the transaction back. The attempt
        fails if the transaction does not commit, and what the handler returns is ignored.
        """
        text = self._definition.encode_result(result)
        self._backend.prepare_completion(self._assignment.id).result()
        self._completed_in_transaction = True
        self._check_held(self._backend.write_in(connection, self._assignment.id, None, text))

    async def complete_in_async(self, connection: AsyncConnection, result: object = None) -> None:
        text = self._definition.encode_result(result)
        await asyncio.wrap_future(self._backend.prepare_completion(self._assignment.id))
        self._completed_in_transaction = True
        self._check_held(await self._backend.write_in_async(connection, self._assignment.id, None, text))

    def set_labels(self, labels: Mapping[str, str | float | bool]) -> None:
        """Replaces the worker's labels, as a daemon may once it has loaded a model, until it registers again."""
        self._backend.set_labels(json_text("the labels", labels)).result()

    async def set_labels_async(self, labels: Mapping[str, str | float | bool]) -> None:
        await asyncio.wrap_future(self._backend.set_labels(json_text("the labels", labels)))

    def set_ready(self, ready: bool = True, *, address: str | None = None) -> None:
        """Says whether this copy of a daemon is up, and so is listed in `endpoints`. Returns once that has committed.

        An `address` that is only a port, such as ":8000", gets the worker's host. Without one, the last one stands.
        Raises `AssignmentLost` if the attempt no longer holds the job.
        """
        self._check_held(self._send_readiness(ready, address).result()[0][0])

    async def set_ready_async(self, ready: bool = True, *, address: str | None = None) -> None:
        self._check_held((await asyncio.wrap_future(self._send_readiness(ready, address)))[0][0])

    def replace_process(self) -> None:
        """Gives this child process no more jobs, so that a new one takes its place: after a CUDA error, or a leak.

        Its running jobs go on, and then its shutdown hooks run. It does nothing in the application's own process.
        """
        self._backend.replace_process()

    def _send_readiness(self, ready: object, address: object) -> Future[Rows]:
        if not isinstance(ready, bool):
            raise InvalidArgument(f"ready: must be True or False, not {ready!r}; an address goes in address=")
        if not isinstance(address, str | None):
            raise InvalidArgument(f'address: must be a string such as "10.0.0.7:8000" or ":8000", not {address!r}')
        # The supervisor could not unpickle an application's subclass of `str`.
        return self._backend.set_ready(self._assignment.id, ready, None if address is None else "".join(address))

    def _check_held(self, was_accepted: bool) -> None:
        if not was_accepted:
            raise AssignmentLost(f"this attempt no longer holds job {self.job_id}")

    def _stop(self, reason: StopReason) -> None:
        with _stop_lock:
            self._stop_reason = self._stop_reason or reason
            for wake in self._stop_waiters:
                # A waiter's event loop may have closed.
                with contextlib.suppress(RuntimeError):
                    wake()

    @contextlib.contextmanager
    def _calling_at_stop(self, wake: Callable[[], object]) -> Iterator[None]:
        with _stop_lock:
            self._stop_waiters.append(wake)
            if self._stop_reason is not None:
                wake()
        try:
            yield
        finally:
            with _stop_lock:
                self._stop_waiters.remove(wake)
