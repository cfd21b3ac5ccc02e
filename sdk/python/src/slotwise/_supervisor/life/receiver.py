"""Fetches new assignments: when notified, and by polling."""

import time
from typing import NoReturn

from ..._messages import Assignment
from ...errors import Error
from ..link import Database, Link
from ..waiting import Backoff, Wakeup
from .held import MAX_BYTES, HeldAssignments, size_of

# More than a round places, so that one call fetches a round and shows that nothing is left.
_MAX_COUNT = 2500
_MAX_REPLY_BYTES = MAX_BYTES // 4
_POLL_WHILE_LISTENING = 0.5
_QUICKEST_POLL = 0.002
_SLOWEST_POLL = 0.2

# The deadline moves to this machine's monotonic clock, because its wall clock may disagree with the database's.
_RECEIVE = f"""
select assignment, job_id, attempt, attempts_left, queue, kind, payload_text, metadata_text,
    date_part('epoch', deadline) - date_part('epoch', now()) + %s::float8,
    nullif(devices, '{{}}')::text, nullif(shares, '{{}}')::text, member, peers::text
from (
    select *, sum(octet_length(payload_text) + coalesce(octet_length(metadata_text), 0))
        over (order by assignment rows between unbounded preceding and 1 preceding) as bytes_before
    from (
        select assignment, job_id, attempt, attempts_left, queue, kind, deadline, devices, shares, member, peers,
            payload::text as payload_text, metadata::text as metadata_text
        from slotwise.receive(%s::uuid, %s::bigint, %s::int) offset 0
    ) as received
) as counted
where coalesce(bytes_before, 0) < {_MAX_REPLY_BYTES}
order by assignment"""

# A standby refuses to give a transaction id, and so cannot answer from the past.
_OPEN = """select array(select assignment from slotwise.receive(%s::uuid, 0, 2147483647) where assignment <= %s::bigint)
where pg_current_xact_id() is not null"""


class Receiver:
    def __init__(self, database: Database, worker: str, held: HeldAssignments) -> None:
        self.receive_now = Wakeup()
        self._database = database
        self._worker = worker
        self._held = held
        self._link = Link(database)
        self._after = 0
        self._max_count = _MAX_COUNT
        self._compared_at = database.resets

    async def run(self) -> NoReturn:
        backoff, poll = Backoff("receive"), _QUICKEST_POLL
        while True:
            await self._held.until(self._held.has_room)
            after = self._after
            try:
                may_be_more = await self._receive()
            except Error as error:
                # A call that a reset has cut must not cause another.
                self._compared_at = -1
                await backoff.failed(error)
                continue
            backoff.succeeded()
            if not may_be_more:
                poll = _QUICKEST_POLL if self._after != after else min(poll * 2, _SLOWEST_POLL)
                await self.receive_now.wait_at_most(poll if self._database.poll_only else _POLL_WHILE_LISTENING)

    async def _receive(self) -> bool:
        if self._compared_at != self._database.resets:
            await self._compare()
        asked = self._max_count
        rows = await self._link.call(_RECEIVE, time.monotonic(), self._worker, self._after, asked)
        if not rows:
            return False
        received = list(map(Assignment._make, rows))
        self._after = received[-1].id
        size = sum(map(size_of, received))
        self._max_count = max(1, min(_MAX_COUNT, _MAX_REPLY_BYTES * len(received) // size))
        self._held.accept(received)
        return len(received) >= min(asked, self._max_count)

    async def _compare(self) -> None:
        """A failover to a standby that was behind reopens reported assignments and forgets others."""
        resets = self._database.resets
        [(still_open,)] = await self._link.call(_OPEN, self._worker, self._after)
        self._held.reconcile(set(still_open))
        self._after, self._compared_at = max(still_open, default=0), resets
