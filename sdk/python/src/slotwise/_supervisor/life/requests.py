"""Runs the queries of handlers' contexts, so that runners need no connections."""

import asyncio
import time

from ...errors import Error
from ..link import Database, Link, Rows
from ..waiting import Backoff

_CONNECTIONS = 4
_OUTWAIT_OUTAGE_FOR = 60.0


class Requests:
    def __init__(self, database: Database) -> None:
        # The latest first, so that a further connection opens only when calls overlap.
        self._links: asyncio.LifoQueue[Link] = asyncio.LifoQueue()
        for _ in range(_CONNECTIONS):
            self._links.put_nowait(Link(database))

    async def query(self, sql: str, parameters: tuple[object, ...]) -> Rows:
        """Only for statements that are safe to repeat."""
        backoff, give_up_at = Backoff("answer a handler"), time.monotonic() + _OUTWAIT_OUTAGE_FOR
        while True:
            link = await self._links.get()
            try:
                return await link.call(sql, *parameters)
            except Error as error:
                if not error.is_transient or time.monotonic() > give_up_at:
                    raise
                failure = error
            finally:
                self._links.put_nowait(link)
            await backoff.failed(failure, 1.0)
