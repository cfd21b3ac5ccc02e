"""Asks again until there is an answer, through outages, and holds no connection in between."""

import logging
import math
import time
from typing import Any

from .. import _json
from ..errors import Error, WaitTimeout
from .steps import Pause, Query, Steps

FINAL_STATES = ("completed", "failed", "cancelled", "expired")

_FIRST_PAUSE = 0.002
_FIRST_TIME_LIMIT = 5.0
_LONGEST_TIME_LIMIT = 120.0
# Even a wait with no time left gives the database this long to answer once.
_SHORTEST_TIME_LIMIT = 2.0

_logger = logging.getLogger("slotwise")


class Poller:
    def __init__(self, subject: str, timeout: float | None = None, longest_pause: float = 0.5) -> None:
        self._subject = subject
        self._timeout = timeout
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._pause = _FIRST_PAUSE
        self._longest_pause = longest_pause

    def ask(self, sql: str, parameters: list[Any]) -> Steps[Any]:
        """The statement's first row or None, once the database answers."""
        time_limit = _FIRST_TIME_LIMIT
        while True:
            time_left = max(self._deadline - time.monotonic(), _SHORTEST_TIME_LIMIT)
            try:
                rows = yield Query(sql, parameters, time_limit=min(time_limit, time_left))
                return _json.loads(rows[0]) if rows else None
            except Error as error:
                if not error.is_transient:
                    raise
                if time_limit == _FIRST_TIME_LIMIT:
                    _logger.warning("still waiting for %s: %s", self._subject, error)
                # The connection may only be slow, and the row large.
                time_limit = min(time_limit + 1, _LONGEST_TIME_LIMIT)
                yield from self.pause(f"out of reach ({error})")

    def pause(self, state: str) -> Steps[None]:
        time_left = self._deadline - time.monotonic()
        if time_left <= 0:
            raise WaitTimeout(f"{self._subject} is still {state} after {self._timeout} s")
        yield Pause(min(self._pause, time_left))
        self._pause = min(self._pause * 1.5, self._longest_pause)
