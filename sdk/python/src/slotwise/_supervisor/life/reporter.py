"""Sends reports in lists as soon as there are any, and keeps each until the database has answered it."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NoReturn

from ..._messages import Outcome, Verb, failed
from ...errors import Error
from ..link import LOCK_TIMEOUT, Database, Link, is_refusal
from ..waiting import Backoff, Wakeup

Report = tuple[int, Outcome]

_MAX_COUNT = 2500
_MAX_LIST_BYTES = 8 << 20
_RETRY_LOCKED_AFTER = 0.25

_COMPLETE = "select count(*) from slotwise.complete_many(%s::uuid, %s::bigint[], %s::text[]::jsonb[])"
_FAIL = "select count(*) from slotwise.fail_many(%s::uuid, %s::bigint[], %s::text[], %s)"
_RELEASE = "select count(*) from slotwise.release_many(%s::uuid, %s::bigint[], make_interval(secs => %s), %s)"


class Reporter:
    def __init__(self, database: Database, worker: str, on_answered: Callable[[list[int]], None]) -> None:
        self.queued_bytes = 0
        self._worker = worker
        self._on_answered = on_answered
        # A handler's open transaction may hold an assignment, and must not hold up the other reports.
        self._link = Link(database, lock_timeout_ms=50)
        self._queue: deque[Report] = deque()
        self._queued = Wakeup()

    def add(self, assignment: int, outcome: Outcome) -> None:
        self._queue.append((assignment, outcome))
        self.queued_bytes += len(outcome[1] or "")
        self._queued.set()

    async def run(self) -> NoReturn:
        while True:
            await self._queued.wait()
            self._queued.clear()
            while self._queue:
                for reports in self._take_lists():
                    await self._deliver(reports)

    def _take_lists(self) -> list[list[Report]]:
        """The oldest reports, grouped by the call that takes them."""
        lists: dict[tuple[Verb, float], list[Report]] = {}
        size = 0
        for _ in range(min(len(self._queue), _MAX_COUNT)):
            _, (verb, text, delay) = report = self._queue.popleft()
            lists.setdefault((verb, delay), []).append(report)
            size += len(text or "")
            if size >= _MAX_LIST_BYTES:
                break
        self.queued_bytes -= size
        return list(lists.values())

    async def _deliver(self, reports: list[Report]) -> None:
        backoff = Backoff("report")
        while True:
            try:
                await self._send(reports)
            except Error as error:
                if is_refusal(error) or error.sqlstate == LOCK_TIMEOUT:
                    return await self._isolate(reports, error)
                await backoff.failed(error)
            else:
                backoff.succeeded()
                return self._on_answered([assignment for assignment, _ in reports])

    async def _send(self, reports: list[Report]) -> None:
        # As text, which is several times quicker than psycopg's adapter for lists.
        assignments = "{" + ",".join([str(assignment) for assignment, _ in reports]) + "}"
        texts = [text for _, (_, text, _) in reports]
        verb, _, delay = reports[0][1]
        if verb == "complete":
            await self._link.call(_COMPLETE, self._worker, assignments, texts if any(texts) else None)
        elif verb in ("fail", "give_up"):
            await self._link.call(_FAIL, self._worker, assignments, texts, verb == "fail")
        else:
            await self._link.call(_RELEASE, self._worker, assignments, delay, verb == "backpressure")

    async def _isolate(self, reports: list[Report], error: Error) -> None:
        """Halves a list that one report spoils, until that report is alone."""
        if half := len(reports) // 2:
            await self._deliver(reports[:half])
            await self._deliver(reports[half:])
            return
        [(assignment, outcome)] = reports
        if error.sqlstate == LOCK_TIMEOUT:
            asyncio.get_running_loop().call_later(_RETRY_LOCKED_AFTER, self.add, assignment, outcome)
        else:
            self.add(assignment, _after_refusal(outcome, error))


def _after_refusal(outcome: Outcome, refusal: Error) -> Outcome:
    """The nearest outcome that Postgres will take."""
    verb, text, _ = outcome
    if verb == "complete":
        # A retry would repeat the work to the same end.
        return failed(f"the result cannot be stored: {refusal}", retry=False)
    if text is None:
        return failed(f"the job cannot be released: {refusal}")
    # Every database encoding has ASCII.
    return failed(text.encode("ascii", "backslashreplace").decode(), retry=verb == "fail")
