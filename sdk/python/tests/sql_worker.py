"""A worker that a test drives by hand, through the SQL protocol."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg

T = TypeVar("T")


def eventually(probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.02)
    return found


class SqlWorker:
    def __init__(self, sql: psycopg.Connection[Any], *kinds: str) -> None:
        self._sql = sql
        sql.execute("select slotwise.configure_pool('default', unhealthy_after => '1 hour', evict_after => '2 hours')")
        register = "select slotwise.register_worker('by-hand', %s, 8, resources => '{\"cpu\": 1.5}')"
        [(self.id,)] = sql.execute(register, [list(kinds)])

    def assignment(self, job: int) -> Any:
        """Waits until the job is assigned."""
        receive = "select assignment from slotwise.receive(%s) where job_id = %s"
        return eventually(lambda: self._sql.execute(receive, [self.id, job]).fetchone())[0]

    def call(self, function: str, job: int, *arguments: str) -> None:
        statement = f"select slotwise.{function}(%s, %s{', %s' * len(arguments)})"
        assert self._sql.execute(statement, [self.id, self.assignment(job), *arguments]).fetchone() == (True,)
