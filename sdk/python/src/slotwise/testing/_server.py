"""A private Postgres, run by the `slotwise` binary, with a fresh database for each test."""

import itertools
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from typing_extensions import Self

from .._app import App
from .._binary import find_binary
from .._client import Client
from .._connections import connect
from ..errors import Error

_TEMPLATE = "slotwise_template"
_STOP_TIMEOUT = 30


@dataclass(frozen=True)
class Database:
    """A migrated database."""

    url: str
    client: Client


class Server:
    """A context manager. It needs Postgres's programs, and the binary: in `SLOTWISE_BIN`, its wheel or the path."""

    def __init__(self) -> None:
        self.binary = find_binary("a test database")
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slotwise-")))
            # Under root, Postgres runs as another user, who must be able to pass through.
            self._directory.chmod(0o711)
            data = str(self._directory / "data")
            dev = stack.enter_context(self._running("dev", "--no-dashboard", "--data-dir", data))
            assert dev.stdout is not None
            self._url = dev.stdout.readline().strip()
            if not self._url:
                raise self._failure("dev")
            self._administer(f"create database {_TEMPLATE}")
            with self._running("migrate", "--database-url", self._url_of(_TEMPLATE)) as migrate:
                if migrate.wait() != 0:
                    raise self._failure("migrate")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @contextmanager
    def database(self, *, scheduler: bool = True) -> Iterator[Database]:
        """A new database, which is dropped afterwards. Without a scheduler, its jobs stay where they are."""
        name = f"test_{next(self._numbers)}"
        app = App(self._url_of(name))
        with ExitStack() as stack:
            self._administer(f"create database {name} template {_TEMPLATE}")
            stack.callback(self._administer, f"drop database {name} with (force)")
            stack.callback(app.close)
            if scheduler:
                # Nothing that it holds matters once the database goes.
                stack.callback(stack.enter_context(self._running("scheduler", "--database-url", app.url)).kill)
            yield Database(app.url, app.client)

    @contextmanager
    def _running(self, command: str, *arguments: str) -> Iterator[subprocess.Popen[str]]:
        # Settings that are meant for a real installation must not reach this one.
        environment = {
            name: value
            for name, value in os.environ.items()
            if name == "PG_BIN" or not name.startswith(("SLOTWISE_", "PG", "DATABASE_URL"))
        }
        with (
            self._log_of(command).open("a") as log,
            subprocess.Popen(
                [self.binary, command, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                text=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(_STOP_TIMEOUT)
                except subprocess.TimeoutExpired:
                    process.kill()

    def _administer(self, sql: str) -> None:
        with connect(self._url) as connection:
            connection.execute(sql)

    def _url_of(self, database: str) -> str:
        parts = urlsplit(self._url)
        return f"{parts.scheme}://{parts.netloc}/{database}?{parts.query}"

    def _log_of(self, command: str) -> Path:
        return self._directory / f"{command}.log"

    def _failure(self, command: str) -> Error:
        return Error(f"`slotwise {command}` failed: {self._log_of(command).read_text().strip()}")
