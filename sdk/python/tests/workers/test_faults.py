"""Shutdowns, outages, lost replies, eviction, take-over and a transaction-mode pooler."""

import asyncio
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

import slotwise

from . import tasks
from .rig import PATIENCE, Rig, eventually


class Proxy:
    """Carries connections to the test's database, and breaks them on request."""

    def __init__(self, url: str) -> None:
        self._upstream = conninfo_to_dict(url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets: list[socket.socket] = []
        self._silenced: set[socket.socket] = set()
        self.url = make_conninfo(url, host="127.0.0.1", port=self._listener.getsockname()[1], sslmode="disable")
        self.is_down = False
        self.lose_replies_to: set[bytes] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self) -> None:
        self._silenced.update(self._sockets)

    def cut(self, *sockets: socket.socket) -> None:
        for end in sockets or list(self._sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cut(self._listener, *self._sockets)
        for end in (self._listener, *self._sockets):
            end.close()

    def _accept(self) -> None:
        host, port = str(self._upstream["host"]), int(self._upstream.get("port") or 5432)
        with contextlib.suppress(OSError):
            while client := self._listener.accept()[0]:
                if self.is_down:
                    client.close()
                    continue
                is_unix = host.startswith("/")
                server = socket.socket(socket.AF_UNIX if is_unix else socket.AF_INET)
                server.connect(f"{host}/.s.PGSQL.{port}" if is_unix else (host, port))
                self._sockets += [client, server]
                doomed = threading.Event()
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self._carry, args=(*ends, doomed), daemon=True).start()

    def _carry(self, source: socket.socket, sink: socket.socket, is_request: bool, doomed: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and (is_request or not doomed.is_set()):
                if calls := {call for call in list(self.lose_replies_to) if is_request and call in data}:
                    self.lose_replies_to -= calls
                    doomed.set()
                if source not in self._silenced:
                    sink.sendall(data)
        self.cut(source, sink)


@pytest.fixture
def proxy(rig: Rig) -> Iterator[Proxy]:
    with contextlib.closing(Proxy(rig.url)) as proxy:
        yield proxy


@pytest.fixture
def pooled_url(rig: Rig) -> Iterator[str]:
    binary = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert binary, "this test needs PgBouncer"
    given = conninfo_to_dict(rig.url)
    server = " ".join(f"{key}={given[key]}" for key in ("host", "port", "dbname", "user", "password") if key in given)
    with tempfile.TemporaryDirectory() as directory:
        # Under root it runs as the user of Postgres, who writes the socket.
        os.chmod(directory, 0o777)
        settings = Path(directory, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\npooled = {server}\n[pgbouncer]\nunix_socket_dir = {directory}\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        user = ["-u", Path(str(given["host"])).owner()] if os.getuid() == 0 else []
        with subprocess.Popen([binary, *user, str(settings)]) as pooler:
            try:
                eventually(Path(directory, ".s.PGSQL.6432").exists)
                yield make_conninfo(host=directory, port=6432, dbname="pooled", user=given["user"])
            finally:
                pooler.kill()


def test_a_shutdown_lets_jobs_finish_and_hands_back_the_rest(rig: Rig) -> None:
    worker = rig.worker("--slots", "2", "--grace-period", "10m")
    quick, slow = tasks.wait_for_file.enqueue("go"), tasks.hold_the_lock.enqueue()
    rig.started(quick)
    child, _ = rig.started(slow)
    # As a service manager does it.
    os.kill(child, signal.SIGTERM)
    worker.terminate()
    (rig.directory / "go").touch()
    assert quick.wait(PATIENCE) == 1
    worker.terminate()
    assert worker.wait(PATIENCE) == 0
    assert rig.outcomes(slow) == ["released"]
    assert [worker.status for worker in rig.client.workers()] == ["offline"]


def test_the_end_of_the_grace_period_is_a_stop(rig: Rig) -> None:
    worker = rig.worker("--grace-period", "0s", "--kill-after", "30s")
    job = tasks.wait_for_file.enqueue("never")
    rig.started(job)
    worker.terminate()
    assert worker.wait(PATIENCE) == 0
    assert rig.events() == ["start", "stopped:shutting_down", "shutdown"]
    assert rig.outcomes(job) == ["released"]


def test_jobs_run_once_through_an_outage_lost_replies_and_silent_connections(rig: Rig, proxy: Proxy) -> None:
    rig.worker("--database-url", proxy.url)
    job = tasks.wait_for_file.enqueue("go")
    rig.started(job)
    proxy.is_down = True
    proxy.cut()
    (rig.directory / "go").touch()
    eventually(lambda: "finished" in rig.events())
    proxy.lose_replies_to = {b"complete_many", b"append_log", b"bytes_before", b"slotwise.heartbeat"}
    proxy.is_down = False
    assert job.wait(PATIENCE) == 1
    assert rig.log(job) == "found\n"
    eventually(lambda: not proxy.lose_replies_to)

    proxy.silence()
    assert tasks.wait_for_file.enqueue("go").wait(PATIENCE) == 1
    assert rig.events() == ["start", "finished", "finished"]


def test_a_job_that_the_database_no_longer_counts_as_open_is_stopped_after_a_break(rig: Rig, proxy: Proxy) -> None:
    rig.worker("--database-url", proxy.url)
    rig.started(tasks.wait_for_file.enqueue("never"))
    rig.sql("select slotwise.complete(worker_id, assignment) from slotwise.attempts")
    proxy.cut()
    eventually(lambda: "stopped:evicted" in rig.events())


def test_an_evicted_worker_registers_again_and_a_replaced_one_fails(rig: Rig) -> None:
    worker = rig.worker()
    job = tasks.wait_for_file.enqueue("go")
    rig.started(job)
    rig.client.evict_worker("w")
    eventually(lambda: job.fetch().progress == 2)
    assert rig.events() == ["start", "stopped:evicted"]

    rig.sql("select slotwise.register_worker('w', '{other}')")
    assert worker.wait(PATIENCE) == 1
    assert rig.events()[2:] == ["stopped:evicted", "shutdown"]


def test_a_worker_that_is_taken_over_finishes_its_jobs_and_exits(rig: Rig) -> None:
    old = rig.worker("--slots", "2")
    job = tasks.wait_for_file.enqueue("go")
    rig.started(job)
    [life] = rig.sql("select id from slotwise.workers")
    rig.worker("--slots", "2", "--take-over")
    eventually(lambda: rig.sql("select id from slotwise.workers") != [life])
    assert tasks.add.enqueue(1, 2).wait(PATIENCE) == 3
    (rig.directory / "go").touch()
    assert job.wait(PATIENCE) == 1
    assert old.wait(PATIENCE) == 0


def test_a_worker_runs_behind_a_pooler(rig: Rig, pooled_url: str) -> None:
    rig.sql(f"alter database {conninfo_to_dict(rig.url)['dbname']} set default_transaction_isolation = serializable")
    rig.worker("--poll-only", "--light", "--slots", "4", "--database-url", pooled_url)
    talker = tasks.talk.enqueue("100%s 'quoted' \\")
    talker.wait(PATIENCE)
    assert rig.log(talker).startswith("print 100%s 'quoted' \\\n")
    assert tasks.publish.enqueue().wait(PATIENCE) > 0
    job = tasks.wait_for_file.enqueue("never")
    rig.started(job)
    job.cancel()
    eventually(lambda: job.fetch().state == "cancelled")


def test_both_clients_work_behind_a_pooler(pooled_url: str) -> None:
    app = slotwise.App(pooled_url)

    async def burst() -> None:
        await asyncio.gather(*(app.async_client.enqueue(slotwise.NewJob("unhandled")) for _ in range(100)))

    asyncio.run(burst())
    with ThreadPoolExecutor(10) as threads:
        assert all(threads.map(app.client.cancel, [job.id for job in app.client.jobs(max_count=100)]))
    assert len(app.client.jobs(state="cancelled", max_count=200)) == 100
