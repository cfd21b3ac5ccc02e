"""What only Python adds to the faults of `tests/conformance/`: child processes, hooks and the two clients."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

import slotwise

from . import tasks
from .rig import PATIENCE, Rig, eventually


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


def test_a_shutdown_hands_back_the_job_of_a_child_that_is_signalled_too(rig: Rig) -> None:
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


@pytest.mark.parametrize(("ending", "reason", "status"), [("signal", "shutting_down", 0), ("replaced", "evicted", 1)])
def test_hooks_run_once_for_all_lives(rig: Rig, ending: str, reason: str, status: int) -> None:
    worker = rig.worker("--grace-period", "0s", "--kill-after", "30s")
    job = tasks.wait_for_file.enqueue("never")
    rig.started(job)
    rig.client.evict_worker("w")
    eventually(lambda: job.fetch().progress == 2)
    if ending == "signal":
        worker.terminate()
    else:
        rig.sql("select slotwise.register_worker('w', '{other}')")
    assert worker.wait(PATIENCE) == status
    assert rig.events() == ["start", "stopped:evicted", f"stopped:{reason}", "shutdown"]


def test_both_clients_work_behind_a_pooler(pooled_url: str) -> None:
    app = slotwise.App(pooled_url)

    async def burst() -> None:
        await asyncio.gather(*(app.async_client.enqueue(slotwise.NewJob("unhandled")) for _ in range(100)))

    asyncio.run(burst())
    with ThreadPoolExecutor(10) as threads:
        assert all(threads.map(app.client.cancel, [job.id for job in app.client.jobs(max_count=100)]))
    assert len(app.client.jobs(state="cancelled", max_count=200)) == 100
