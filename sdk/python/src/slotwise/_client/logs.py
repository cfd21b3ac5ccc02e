"""Reads a job's log, a page at a time."""

from typing import Any

from .. import _json, views
from .._options import JobId
from .polling import FINAL_STATES, Poller
from .queries import id_of, no_such_job, read_row
from .steps import Pause, Query, Steps

_PAGE_CHUNKS = 200  # A chunk has at most 256 KiB.
_PAUSE_AFTER_TEXT = 0.02
_LONGEST_PAUSE = 0.25

# One snapshot for both, so that a job which has ended has no chunk still to come.
_PAGE = """
select json_build_array(job.state, (
    select coalesce(json_agg(found order by chunk), '[]')
    from slotwise.logs(%s::bigint, %s::bigint, %s::int, %s::int, %s::int) as found
    where job.state is not null
))::text
from slotwise._job_outcome(%s::bigint) as job
"""


class LogReader:
    def __init__(self, job: JobId, after: int, attempt: int | None, member: int | None) -> None:
        self._job = id_of(job)
        self._after = after
        self._attempt = attempt
        self._member = member
        self._is_caught_up = False
        self.has_ended = False

    def read_stored(self) -> Steps[list[views.LogChunk]]:
        chunks = []
        while not self._is_caught_up:
            rows = yield Query(_PAGE, self._parameters())
            chunks += self._pass(_json.loads(rows[0]) if rows else None)
        return chunks

    def wait_for_more(self) -> Steps[list[views.LogChunk]]:
        """Empty only once the log has ended."""
        if self._is_caught_up:
            yield Pause(_PAUSE_AFTER_TEXT)
        poller = Poller(f"job {self._job}", longest_pause=_LONGEST_PAUSE)
        while True:
            chunks = self._pass((yield from poller.ask(_PAGE, self._parameters())))
            if chunks or self.has_ended:
                return chunks
            yield from poller.pause("silent")

    def _parameters(self) -> list[int | None]:
        return [self._job, self._after, _PAGE_CHUNKS, self._attempt, self._member, self._job]

    def _pass(self, page: Any) -> list[views.LogChunk]:
        if page is None:
            raise no_such_job(self._job)
        state, rows = page
        chunks = [read_row(views.LogChunk, row) for row in rows]
        self._after = chunks[-1].chunk if chunks else self._after
        self._is_caught_up = len(chunks) < _PAGE_CHUNKS
        self.has_ended = self._is_caught_up and state in FINAL_STATES
        return chunks
