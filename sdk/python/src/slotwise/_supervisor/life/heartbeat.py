"""Tells the database that the worker lives, and learns what it must stop."""

import asyncio
import time
from collections.abc import Callable
from typing import Literal

from ... import _json
from ...errors import Error, NotMigrated, PermissionDenied
from ..link import Database, Link, Rows
from ..waiting import Backoff, Wakeup, first_of, logger
from .held import HeldAssignments

Ending = Literal["evicted", "replaced", "taken_over"]

BEAT = """select status, coalesce(stop, '{}'), date_part('epoch', next_in), taken_over, epoch
from slotwise.heartbeat(%s::uuid, %s::jsonb)"""

_FIRST_INTERVAL = 0.5
_SHORTEST_HEAD_START = 0.2
_SHORTEST_GAP = 0.01


class Heartbeat:
    def __init__(
        self, database: Database, worker: str, held: HeldAssignments, usage: Callable[[], dict[str, str]] | None
    ) -> None:
        self.beat_now = Wakeup()
        self._database = database
        self._worker = worker
        self._held = held
        self._usage = usage
        self._link = Link(database)
        self._interval = _FIRST_INTERVAL

    async def run(self) -> Ending:
        """Beats until the database ends this life. A status of a later release is no reason to end jobs."""
        backoff, known_epoch, was_taken_over = Backoff("send a heartbeat"), None, False
        answered_at = time.monotonic()
        while True:
            try:
                [(status, stop, next_in, taken_over, epoch)] = await self._beat()
            except (NotMigrated, PermissionDenied):
                raise
            except Error as error:
                self._database.reset()
                await backoff.failed(error, self._interval / 2)
                continue
            backoff.succeeded()
            if status == "evicted":
                return "evicted"
            if status == "replaced":
                return "taken_over" if taken_over else "replaced"
            if taken_over and not was_taken_over:
                logger.info("taken over; this worker finishes its jobs and then exits")
                self._held.runners.keep_none_warm()
            if known_epoch not in (None, epoch):
                # The receiver then compares what the worker holds with what the database has.
                self._database.reset(keep=self._link)
                self._held.repeat_readiness()
            known_epoch, was_taken_over = epoch, taken_over
            await self._stop(set(stop))
            self._held.recorder.give_up_overdue(min(time.monotonic() - answered_at, self._interval))
            self._interval, answered_at = next_in, time.monotonic()
            await asyncio.sleep(_SHORTEST_GAP)
            await self.beat_now.wait_at_most(next_in - _SHORTEST_GAP)

    async def _stop(self, assignments: set[int]) -> None:
        reasons = {}
        if self._held.runs_unstopped(assignments):
            try:
                sql = "select assignment, reason from slotwise.stops(%s::uuid)"
                rows = await self._link.call(sql, self._worker, time_limit=max(self._interval, _FIRST_INTERVAL))
                reasons = {assignment: reason for assignment, reason in rows}
            except Error as error:
                logger.warning("cannot ask why jobs must stop: %s", error)
        self._held.stop({assignment: reasons.get(assignment, "unknown") for assignment in assignments})

    async def _beat(self) -> Rows:
        """A slow server and a dead connection look alike, so the call keeps waiting while new connections race it."""
        usage = _json.dumps(self._usage()) if self._usage else None
        head_start = max(self._interval / 2, _SHORTEST_HEAD_START)

        async def on_new_connections() -> Rows:
            limit = head_start * 3
            while True:
                await asyncio.sleep(head_start)
                link = Link(self._database)
                try:
                    answer: Rows | None = await first_of(link.call(BEAT, self._worker, usage), timeout=limit)
                except Error:
                    continue
                if answer:
                    logger.warning("a connection to the database went silent, and was replaced")
                    self._link = link
                    self._database.reset(keep=link)
                    return answer
                limit *= 2

        rows: Rows = await first_of(self._link.call(BEAT, self._worker, usage), on_new_connections())
        return rows
