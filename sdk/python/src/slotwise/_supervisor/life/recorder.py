"""Holds the logs and progress of attempts in bounded memory, and sends them over a connection of its own."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from ...errors import Error
from ..link import LOCK_TIMEOUT, Database, Link, is_refusal
from ..waiting import Backoff, Wakeup
from .log_buffer import LogBuffer

_PERIOD = 0.2
_MAX_UNSENT_BYTES = 24 << 20
_MAX_LOG_BYTES_AT_ONCE = 8 << 20
# The database discards most of what a log gets after it has passed its limit, so no more is sent in a period.
_BYTES_PAST_LIMIT = 256 << 10
_WITHHOLD_FOR = 10.0

_LIMIT = "select slotwise._log_limit_of(%s::uuid, %s::bigint)"

# One order for all workers keeps the members of two gangs from a deadlock.
_WRITE = """
select case when seq is null then slotwise.set_progress(worker, assignment, text::jsonb)
    else slotwise.append_log(worker, assignment, text, seq, dropped) end
from (
    select %s::uuid as worker, *
    from unnest(%s::bigint[], %s::text[], %s::bigint[], %s::bigint[]) as given (assignment, text, seq, dropped)
    order by assignment, seq offset 0
) as write"""


class _Write(NamedTuple):
    assignment: int
    text: str
    seq: int | None
    """None for progress."""
    dropped: int


@dataclass
class _Record:
    log: LogBuffer = field(default_factory=LogBuffer)
    progress: str | None = None
    log_limit: int | None = None
    sent_bytes: int = 0
    seq: "itertools.count[int]" = field(default_factory=itertools.count)
    blocked: list[_Write] = field(default_factory=list)
    """Writes that met a lock."""
    when_stored: list[Callable[[], None]] = field(default_factory=list)
    waited: float = 0.0

    @property
    def capacity(self) -> int:
        if self.is_past_limit:
            return _BYTES_PAST_LIMIT
        return min(self.log_limit or _MAX_LOG_BYTES_AT_ONCE, _MAX_LOG_BYTES_AT_ONCE)

    @property
    def is_past_limit(self) -> bool:
        return self.log_limit is not None and self.sent_bytes >= self.log_limit


class Recorder:
    def __init__(self, database: Database, worker: str) -> None:
        self._worker = worker
        self._link = Link(database, lock_timeout_ms=100)
        self._records: dict[int, _Record] = {}
        self._unsent: dict[int, _Record] = {}
        self._sending: dict[int, _Record] = {}
        self._unsent_bytes = 0
        self._written = Wakeup()
        self._send_now = Wakeup()

    def log(self, assignment: int, text: str) -> None:
        record = self._changing(assignment)
        before = len(record.log)
        record.log.append(text)
        record.log.trim(record.capacity, keep_start=not record.is_past_limit)
        self._unsent_bytes += len(record.log) - before
        if self._unsent_bytes > _MAX_UNSENT_BYTES:
            for other in self._unsent.values():
                other.log.trim(_MAX_UNSENT_BYTES * 3 // 4 // len(self._unsent), keep_start=not other.is_past_limit)
            self._unsent_bytes = sum(len(other.log) for other in self._unsent.values())

    def set_progress(self, assignment: int, progress: str) -> None:
        self._changing(assignment).progress = progress

    def has_record(self, assignment: int) -> bool:
        return assignment in self._records

    def when_stored(self, assignment: int, callback: Callable[[], None]) -> None:
        """Calls back once all that the attempt has written so far is stored, or given up."""
        if assignment in self._unsent or assignment in self._sending:
            self._changing(assignment).when_stored.append(callback)
            self._send_now.set()
        else:
            callback()

    def forget(self, assignment: int) -> None:
        self._records.pop(assignment, None)

    def give_up_overdue(self, seconds: float = _WITHHOLD_FOR) -> None:
        """Counts a time in which the database answered heartbeats. Reports matter more than logs."""
        for record in list(self._records.values()):
            if record.when_stored:
                record.waited += seconds
                if record.waited >= _WITHHOLD_FOR:
                    _call_back(record, len(record.when_stored))

    async def run(self) -> NoReturn:
        while True:
            await self._written.wait()
            await self._send_now.wait_at_most(_PERIOD)
            self._written.clear()
            await self._learn_limits()
            self._sending, self._unsent, self._unsent_bytes = self._unsent, {}, 0
            waiters = {assignment: len(record.when_stored) for assignment, record in self._sending.items()}
            await self._deliver([write for item in self._sending.items() for write in _take_writes(*item)])
            sent, self._sending = self._sending, {}
            for assignment, record in sent.items():
                if not record.blocked:
                    _call_back(record, waiters[assignment])

    def _changing(self, assignment: int) -> _Record:
        record = self._records.get(assignment) or self._records.setdefault(assignment, _Record())
        self._unsent[assignment] = record
        self._written.set()
        return record

    async def _learn_limits(self) -> None:
        for assignment, record in list(self._unsent.items()):
            if record.log_limit is None and record.sent_bytes + len(record.log) > _BYTES_PAST_LIMIT:
                try:
                    [(record.log_limit,)] = await self._link.call(_LIMIT, self._worker, assignment)
                except Error:
                    return  # The next period asks again.

    async def _deliver(self, writes: list[_Write]) -> None:
        """Repeats the call until it is answered, which sequence numbers make safe."""
        backoff = Backoff("send logs")
        while writes:
            try:
                await self._link.call(_WRITE, self._worker, *map(list, zip(*writes, strict=True)))
            except Error as error:
                if is_refusal(error) or error.sqlstate == LOCK_TIMEOUT:
                    return await self._isolate(writes, error)
                await backoff.failed(error)
            else:
                return backoff.succeeded()

    async def _isolate(self, writes: list[_Write], error: Error) -> None:
        assignment, text, seq, _ = writes[0]
        if error.sqlstate == LOCK_TIMEOUT and writes[-1].assignment == assignment:
            if assignment in self._records:
                self._changing(assignment).blocked += writes
        elif half := len(writes) // 2:
            await self._deliver(writes[:half])
            await self._deliver(writes[half:])
        elif seq is None and assignment in self._records:
            record = self._records[assignment]
            await self._deliver([_Write(assignment, f"the progress was refused: {error}\n", next(record.seq), 0)])
        elif not text.isascii():
            # Every database encoding has ASCII.
            await self._deliver([writes[0]._replace(text=text.encode("ascii", "backslashreplace").decode())])


def _take_writes(assignment: int, record: _Record) -> list[_Write]:
    writes, record.blocked = record.blocked, []
    record.sent_bytes += len(record.log)
    writes += [_Write(assignment, text, next(record.seq), dropped) for text, dropped in record.log.take()]
    if record.progress is not None:
        writes = [write for write in writes if write.seq is not None] + [_Write(assignment, record.progress, None, 0)]
        record.progress = None
    return writes


def _call_back(record: _Record, count: int) -> None:
    callbacks, record.when_stored, record.waited = record.when_stored[:count], record.when_stored[count:], 0.0
    for callback in callbacks:
        callback()
