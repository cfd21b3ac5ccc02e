"""The suite's Postgres, and the servers that a case may add to it. Each listens only on a Unix socket."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from .sql import Sql
from .waiting import eventually


def socket_of(url: str) -> Path:
    parts = urlsplit(url)
    return Path(parse_qs(parts.query)["host"][0], f".s.PGSQL.{parts.port}")


def with_socket_in(directory: Path, url: str) -> str:
    return urlsplit(url)._replace(query=f"host={directory}").geturl()


class Postgres:
    def __init__(self, url: str) -> None:
        self.url = url
        with closing(Sql(url)) as sql:
            self._data = Path(sql.value("show data_directory"))
            self._programs = Path(sql.value("select setting from pg_config where name = 'BINDIR'"))
        # Neither Postgres nor PgBouncer runs as root.
        owner = self._data.stat()
        self._account: dict[str, Any] = {"user": owner.st_uid, "group": owner.st_gid} if os.geteuid() == 0 else {}

    @contextmanager
    def crashed(self) -> Iterator[None]:
        self._control("stop", "--mode=immediate")
        try:
            yield
        finally:
            self._control("start", f"--log={self._data / 'restart.log'}")

    @contextmanager
    def lagging_standby(self) -> Iterator["Postgres"]:
        """A standby that has what is committed now, and gets nothing more."""
        with self._directory() as directory:
            data = directory / "data"
            backup = ["--checkpoint=fast", "--no-sync", "--no-manifest", "--wal-method=fetch"]
            self._run("pg_basebackup", *backup, f"--dbname={self.url}", f"--pgdata={data}")
            (data / "standby.signal").touch()
            options = f"--options=-k {directory}"
            self._run("pg_ctl", "start", "--silent", f"--pgdata={data}", f"--log={directory / 'log'}", options)
            try:
                yield Postgres(with_socket_in(directory, self.url))
            finally:
                self._run("pg_ctl", "stop", "--silent", f"--pgdata={data}", "--mode=immediate")

    def promote(self) -> None:
        self._control("promote")

    @contextmanager
    def pooler(self) -> Iterator[str]:
        """The URL of a PgBouncer in transaction mode, which takes turns between two server connections."""
        parts = urlsplit(self.url)
        with self._directory() as directory:
            settings = directory / "pgbouncer.ini"
            settings.write_text(
                f"[databases]\n* = host={socket_of(self.url).parent} port={parts.port} user={parts.username}\n"
                f"[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = {parts.port}\nauth_type = any\n"
                "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
            )
            url = with_socket_in(directory, self.url)
            with subprocess.Popen(["pgbouncer", settings], **self._account) as pooler:
                try:
                    eventually(socket_of(url).exists, True)
                    yield url
                finally:
                    pooler.kill()

    @contextmanager
    def _directory(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as directory:
            os.chown(directory, self._account.get("user", -1), -1)
            yield Path(directory)

    def _control(self, *arguments: str) -> None:
        self._run("pg_ctl", *arguments, "--silent", f"--pgdata={self._data}")

    def _run(self, program: str, *arguments: str) -> None:
        environment = {"LC_ALL": "C"}
        subprocess.run([self._programs / program, *arguments], check=True, cwd="/", env=environment, **self._account)
