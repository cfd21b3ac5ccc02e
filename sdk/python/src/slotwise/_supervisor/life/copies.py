"""Says which copies of daemons are up, and keeps `endpoints` true through a failover and a shutdown."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import Error
from ..link import Rows
from ..waiting import logger
from .requests import Requests


class Readiness(NamedTuple):
    ready: bool
    address: str | None


@dataclass
class _Copy:
    accepted: Readiness | None = None
    # Held during a call, so that a repetition cannot overtake a change.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Copies:
    def __init__(self, requests: Requests, worker: str) -> None:
        self._requests = requests
        self._worker = worker
        self._copies: dict[int, _Copy] = {}

    async def set_ready(self, assignment: int, said: Readiness) -> Rows:
        copy = self._copies.setdefault(assignment, _Copy())
        async with copy.turn:
            if said.address is None and copy.accepted:
                said = said._replace(address=copy.accepted.address)
            rows = await self._store(assignment, said)
            copy.accepted = said
            return rows

    def forget(self, assignment: int) -> None:
        self._copies.pop(assignment, None)

    async def repeat_readiness(self) -> None:
        """A failover to a standby that was behind may have lost it."""
        for assignment, copy in list(self._copies.items()):
            try:
                async with copy.turn:
                    if copy.accepted:
                        await self._store(assignment, copy.accepted)
            except Error as error:
                logger.warning("cannot repeat whether a copy is ready: %s", error)

    async def withdraw(self) -> None:
        """The database knows which attempts are copies, and when to stop them."""
        try:
            await self._requests.query("select slotwise.withdraw_copies(%s::uuid)", (self._worker,))
        except Error as error:
            logger.warning("cannot take copies out of endpoints: %s", error)

    async def _store(self, assignment: int, said: Readiness) -> Rows:
        sql = "select slotwise.set_ready(%s::uuid, %s::bigint, %s::boolean, %s::text)"
        return await self._requests.query(sql, (self._worker, assignment, *said))
