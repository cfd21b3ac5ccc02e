"""The clients' connections.

psycopg_pool would connect in the background, so that a wrong password shows as a time-out, and its threads and tasks
survive neither a fork nor the end of an event loop. These pools connect in the caller, and have neither.
"""

import asyncio
import os
import selectors
import socket
import threading
import weakref
from collections import deque
from contextlib import suppress
from typing import Any, Generic, TypeVar

import psycopg
from psycopg.pq import TransactionStatus

from .._connections import connect, connect_async
from .._sqlstate import translated
from .steps import Query

Connection = TypeVar("Connection", psycopg.Connection[Any], psycopg.AsyncConnection[Any])


class _IdleConnections(Generic[Connection]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._pid = os.getpid()
        self._idle: deque[tuple[str, Connection]] = deque()
        weakref.finalize(self, _close_all, self._idle, self._pid)

    def close(self) -> None:
        _close_all(self._idle, self._pid)

    def _was_forked(self) -> bool:
        """If so, it leaves the parent's connections to the parent."""
        if self._pid == os.getpid():
            return False
        _IdleConnections.__init__(self, self._size)
        return True

    def _take(self, url: str) -> Connection | None:
        with suppress(IndexError):
            while True:
                its_url, connection = self._idle.pop()
                if its_url == url and not _has_been_dropped(connection.fileno()):
                    return connection
                connection.pgconn.finish()
        return None

    def _give_back(self, url: str, connection: Connection) -> None:
        if connection.pgconn.transaction_status == TransactionStatus.IDLE:
            self._idle.append((url, connection))
        else:
            connection.pgconn.finish()


class Pool(_IdleConnections[psycopg.Connection[Any]]):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._turns = threading.Semaphore(size)

    def fetch(self, url: str, query: Query) -> list[str]:
        if self._was_forked():
            self._turns = threading.Semaphore(self._size)
        with self._turns, translated():
            try:
                return self._fetch_once(url, query)
            except psycopg.errors.ReadOnlySqlTransaction:
                # After a failover. Nothing was stored, and a new connection may reach the new primary.
                self.close()
                return self._fetch_once(url, query)

    def _fetch_once(self, url: str, query: Query) -> list[str]:
        connection = self._take(url) or connect(url, query.time_limit)
        timer = None
        try:
            if query.time_limit is not None:
                timer = threading.Timer(query.time_limit, _break_off, [connection])
                timer.start()
            return [text for (text,) in connection.execute(query.sql, query.parameters).fetchall()]
        finally:
            if timer is not None:
                timer.cancel()
                timer.join()
            self._give_back(url, connection)


class AsyncPool(_IdleConnections[psycopg.AsyncConnection[Any]]):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}

    async def fetch(self, url: str, query: Query) -> list[str]:
        if self._was_forked():
            self._turns = {}
        async with self._turns_of(asyncio.get_running_loop()):
            with translated():
                try:
                    return await self._fetch_once(url, query)
                except psycopg.errors.ReadOnlySqlTransaction:
                    self.close()
                    return await self._fetch_once(url, query)

    async def _fetch_once(self, url: str, query: Query) -> list[str]:
        connection = self._take(url) or await connect_async(url, query.time_limit)
        timer = None
        try:
            if query.time_limit is not None:
                timer = asyncio.get_running_loop().call_later(query.time_limit, _break_off, connection)
            cursor = await connection.execute(query.sql, query.parameters)
            return [text for (text,) in await cursor.fetchall()]
        finally:
            if timer is not None:
                timer.cancel()
            self._give_back(url, connection)

    def _turns_of(self, loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
        """An idle connection can move to another event loop, but a semaphore cannot."""
        if loop not in self._turns:
            for closed in [other for other in list(self._turns) if other.is_closed()]:
                self._turns.pop(closed, None)
            self._turns[loop] = asyncio.Semaphore(self._size)
        return self._turns[loop]


def _close_all(idle: deque[tuple[str, Any]], owner: int) -> None:
    with suppress(IndexError):
        while owner == os.getpid():
            # Held by name, since psycopg warns of a connection that is dropped while open.
            _, connection = idle.pop()
            connection.pgconn.finish()


def _has_been_dropped(descriptor: int) -> bool:
    """A server says nothing on an idle connection but goodbye."""
    with selectors.DefaultSelector() as selector:
        selector.register(descriptor, selectors.EVENT_READ)
        return bool(selector.select(0))


def _break_off(connection: psycopg.BaseConnection[Any]) -> None:
    """Ends a statement's wait without the help of a server that may be gone."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(connection.fileno())) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)
