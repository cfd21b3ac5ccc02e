"""The two clients. Their methods are named like the SQL functions and views."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from .. import _transactions, views
from .._handle import JobHandle
from .._new_job import NewJob
from .._options import JobId
from . import enqueueing
from .administration import Administration
from .batches import Batches
from .inspection import Inspection
from .logs import LogReader
from .pool import AsyncPool, Pool
from .steps import AsyncRunner, BlockingRunner, Pause, Query

if TYPE_CHECKING:
    from .._app import App

R = TypeVar("R")


class Client(BlockingRunner, Inspection, Batches, Administration):
    """Enqueues, inspects and administers. It is `app.client`."""

    def __init__(self, app: App, max_connections: int) -> None:
        self._app = app
        self._pool = Pool(max_connections)

    def enqueue(self, job: NewJob[R], *, connection: _transactions.Connection | None = None) -> JobHandle[R]:
        """With `connection`, the job exists only if its transaction commits."""
        return self._run(enqueueing.enqueue(self._app, job, connection))

    def enqueue_many(
        self, jobs: Iterable[NewJob[R]], *, connection: _transactions.Connection | None = None
    ) -> list[JobHandle[R]]:
        """Stores all the jobs or none, in one statement, and returns their handles in order."""
        return self._run(enqueueing.enqueue_many(self._app, jobs, connection))

    def follow_logs(
        self, job: JobId, *, after: int = 0, attempt: int | None = None, member: int | None = None
    ) -> Iterator[views.LogChunk]:
        """The job's log so far and as it comes, until the job has ended. It outlasts retries and outages."""
        reader = LogReader(job, after, attempt, member)
        while not reader.has_ended:
            yield from self._run(reader.wait_for_more())

    def _take(self, step: Query | Pause) -> list[str]:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return []
        if step.connection is not None:
            return [_transactions.execute(step.connection, step.sql, *step.parameters)]
        return self._pool.fetch(self._app.url, step)


class AsyncClient(AsyncRunner, Inspection, Batches, Administration):
    """The methods of `Client`, to be awaited. It is `app.async_client`."""

    def __init__(self, app: App, max_connections: int) -> None:
        self._app = app
        self._pool = AsyncPool(max_connections)

    async def enqueue(self, job: NewJob[R], *, connection: _transactions.AsyncConnection | None = None) -> JobHandle[R]:
        """With `connection`, the job exists only if its transaction commits."""
        return await self._run(enqueueing.enqueue(self._app, job, connection))

    async def enqueue_many(
        self, jobs: Iterable[NewJob[R]], *, connection: _transactions.AsyncConnection | None = None
    ) -> list[JobHandle[R]]:
        """Stores all the jobs or none, in one statement, and returns their handles in order."""
        return await self._run(enqueueing.enqueue_many(self._app, jobs, connection))

    async def follow_logs(
        self, job: JobId, *, after: int = 0, attempt: int | None = None, member: int | None = None
    ) -> AsyncIterator[views.LogChunk]:
        """The job's log so far and as it comes, until the job has ended. It outlasts retries and outages."""
        reader = LogReader(job, after, attempt, member)
        while not reader.has_ended:
            for chunk in await self._run(reader.wait_for_more()):
                yield chunk

    async def _take(self, step: Query | Pause) -> list[str]:
        if isinstance(step, Pause):
            await asyncio.sleep(step.seconds)
            return []
        if step.connection is not None:
            return [await _transactions.execute_async(step.connection, step.sql, *step.parameters)]
        return await self._pool.fetch(self._app.url, step)
