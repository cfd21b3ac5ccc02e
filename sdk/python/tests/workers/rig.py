"""Starts worker processes for a test, and waits for what they do."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import psycopg

import slotwise
from slotwise.testing import Database

T = TypeVar("T")

PATIENCE = 60


def eventually(probe: Callable[[], T | None]) -> T:
    give_up_at = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < give_up_at, "the condition never held"
        time.sleep(0.02)
    return value


def is_alive(pid: int) -> bool:
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


class Rig:
    def __init__(self, database: Database, directory: Path) -> None:
        self.url = database.url
        self.client = database.client
        self.directory = directory
        self.journal = directory / "journal"
        self.journal.touch()
        self._processes: list[subprocess.Popen[bytes]] = []

    def python(self, *arguments: str, **environment: str) -> subprocess.Popen[bytes]:
        path = os.pathsep.join([str(Path(slotwise.__file__).parents[1]), str(Path(__file__).parent)])
        inherited = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
        inherited |= {"PYTHONPATH": path, "DATABASE_URL": self.url, "TEST_JOURNAL": str(self.journal)}
        process = subprocess.Popen([sys.executable, *arguments], env=inherited | environment, cwd=self.directory)
        self._processes.append(process)
        return process

    def worker(self, *flags: str, **environment: str) -> subprocess.Popen[bytes]:
        return self.python("-m", "slotwise", "worker", "tasks:app", "--name", "w", *flags, **environment)

    def sql(self, statement: str, *parameters: object) -> list[Any]:
        """The first column of each row."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return [row[0] for row in cursor] if cursor.description else []

    def events(self) -> list[str]:
        return [line.split()[0] for line in self.journal.read_text().splitlines()]

    def log(self, job: slotwise.JobHandle) -> str:
        return "".join(self.sql("select text from slotwise.logs(%s)", job.id))

    def outcomes(self, job: slotwise.JobHandle) -> list[str | None]:
        return self.sql("select outcome from slotwise.attempts where job_id = %s order by assignment", job.id)

    def started(self, job: slotwise.JobHandle) -> Any:
        return eventually(lambda: job.fetch().progress)

    def error(self, job: slotwise.JobHandle) -> str:
        eventually(lambda: job.fetch().finished_at)
        return job.fetch().error or ""

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
