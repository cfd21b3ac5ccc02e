"""Connections that are opened when needed, replaced after a failure, and can be cut at once."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Sequence
from typing import Any

import psycopg

from .._connections import connect_async
from .._sqlstate import translate
from ..errors import Error, InvalidArgument, LimitExceeded

Rows = list[tuple[Any, ...]]

LOCK_TIMEOUT = "55P03"
_TIME_LIMIT = 60.0


def is_refusal(error: Error) -> bool:
    """Whether a call failed for what it carried, so that sending the same again cannot help."""
    return isinstance(error, InvalidArgument | LimitExceeded)


class Database:
    def __init__(self, url: str, *, poll_only: bool) -> None:
        self.url = url
        self.poll_only = poll_only
        self.resets = 0
        self.open_links: set[Link] = set()

    def reset(self, *, keep: "Link | None" = None) -> None:
        """Cuts the connections, since what broke one has probably left the others silent."""
        self.resets += 1
        for link in list(self.open_links):
            if link is not keep:
                link.cut()


class Link:
    """One call at a time, each in a `read committed` transaction of its own."""

    def __init__(self, database: Database, *, lock_timeout_ms: int = 0) -> None:
        self._database = database
        self._lock_timeout_ms = lock_timeout_ms
        self._connection: psycopg.AsyncConnection[Any] | None = None

    async def call(self, sql: str, *parameters: object, time_limit: float = _TIME_LIMIT) -> Rows:
        # psycopg answers a cancellation by waiting for the server, which may be gone. So it is cut off instead.
        timer = asyncio.get_running_loop().call_later(time_limit, self.cut)
        call = asyncio.ensure_future(self._execute(sql, parameters))
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            if self._connection is None:
                call.cancel()
            self.cut()
            await asyncio.gather(call, return_exceptions=True)
            raise
        finally:
            timer.cancel()

    async def notifications(self) -> AsyncIterator[str]:
        """Ends when the connection does."""
        if (connection := self._connection) is not None:
            with contextlib.suppress(psycopg.Error):
                async for notification in connection.notifies():
                    yield notification.payload
            await connection.close()

    def cut(self) -> None:
        """Fails the call that is under way, and makes the next one connect anew."""
        connection, self._connection = self._connection, None
        self._database.open_links.discard(self)
        if connection is not None:
            with contextlib.suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as copy:
                copy.shutdown(socket.SHUT_RDWR)
            if not connection.lock.locked():
                connection.pgconn.finish()

    async def _execute(self, sql: str, parameters: Sequence[object]) -> Rows:
        connection = self._connection
        try:
            if connection is None:
                connection = self._connection = await connect_async(self._database.url)
                self._database.open_links.add(self)
                if not self._database.poll_only:
                    await connection.execute(
                        "set default_transaction_isolation = 'read committed'; "
                        f"set lock_timeout = {self._lock_timeout_ms}"
                    )
            if self._database.poll_only:
                return await self._execute_without_session(connection, sql, parameters)
            cursor = await connection.execute(sql, parameters)
            return await cursor.fetchall() if cursor.rownumber is not None else []
        except UnicodeEncodeError as cause:
            raise InvalidArgument(f"the database cannot store this text: {cause}") from cause
        except psycopg.Error as cause:
            error = translate(cause)
            if not is_refusal(error) and error.sqlstate != LOCK_TIMEOUT:
                self.cut()
            raise error from cause
        finally:
            if connection is not None and connection is not self._connection:
                await connection.close()

    async def _execute_without_session(
        self, connection: psycopg.AsyncConnection[Any], sql: str, parameters: Sequence[object]
    ) -> Rows:
        """Statements that are sent as one text are one transaction, which a pooler keeps on one server connection."""
        settings = f"set transaction isolation level read committed; set local lock_timeout = {self._lock_timeout_ms};"
        cursor = psycopg.AsyncClientCursor(connection)
        await cursor.execute(settings + sql, parameters)
        while cursor.nextset():
            pass
        return await cursor.fetchall()
