import asyncio
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psycopg
import pytest
from sql_worker import eventually

import slotwise
from slotwise import App, NewJob

Sql = psycopg.Connection[Any]

CLIENTS = "from pg_stat_activity where datname = current_database() and application_name = 'under-test'"


@pytest.fixture
def named(app: App) -> App:
    return App(f"{app.url}&application_name=under-test", max_connections=2)


def backends(sql: Sql) -> set[int]:
    return {pid for (pid,) in sql.execute(f"select pid {CLIENTS}")}


def test_a_database_that_cannot_be_used_is_named_at_once(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("DATABASE_URL", raising=False)
    with pytest.raises(slotwise.InvalidArgument, match="set DATABASE_URL"):
        App().client.queues()
    with pytest.raises(slotwise.InvalidArgument, match="malformed") as raised:
        App("postgres//me:secret@db").client.queues()
    assert "secret" not in str(raised.value)

    nowhere = App(f"postgres:///db?host={tmp_path}")
    with pytest.raises(slotwise.Unreachable, match=tmp_path.name):
        nowhere.client.enqueue(NewJob("a"))
    with pytest.raises(slotwise.WaitTimeout, match="out of reach"):
        nowhere.client.wait(1, timeout=0.05)


def test_a_database_without_the_schema_says_to_migrate(app: App) -> None:
    with pytest.raises(slotwise.NotMigrated, match="slotwise migrate"):
        App(f"{app.url}&dbname=template1").client.enqueue(NewJob("a"))


def test_a_url_that_was_written_for_sqlalchemy_serves_too(app: App) -> None:
    job = App(app.url.replace("postgres:", "postgresql+asyncpg:")).client.enqueue(NewJob("a"))
    assert app.client.job(job).kind == "a"


def test_threads_and_event_loops_share_a_bounded_pool(named: App, sql: Sql) -> None:
    async def burst() -> None:
        await asyncio.gather(*(named.async_client.enqueue(NewJob("a")) for _ in range(10)))

    asyncio.run(burst())
    first = backends(sql)
    asyncio.run(burst())
    assert len(first) == 2 and backends(sql) == first
    with ThreadPoolExecutor(10) as threads:
        list(threads.map(named.client.enqueue, [NewJob("a")] * 20))
    assert len(backends(sql)) <= 4
    assert len(named.client.jobs()) == 40
    named.close()
    eventually(lambda: not backends(sql))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_fork_leaves_its_parents_connection_alone(named: App, sql: Sql) -> None:
    def in_child() -> None:
        named.client.enqueue(NewJob("a"))
        with psycopg.connect(sql.info.dsn) as own:
            assert len(backends(own)) == 2
        named.close()

    named.client.enqueue(NewJob("a"))
    [parents] = backends(sql)
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert len(named.client.jobs()) == 2 and parents in backends(sql)


def test_a_dropped_or_read_only_connection_is_replaced(named: App, sql: Sql) -> None:
    named.client.queues()
    sql.execute(f"select pg_terminate_backend(pid, 60000) {CLIENTS}")
    named.client.enqueue(NewJob("a"))

    named.close()
    sql.execute(f"alter database {sql.info.dbname} set default_transaction_read_only = on")
    named.client.queues()
    sql.execute(f"alter database {sql.info.dbname} reset default_transaction_read_only")
    named.client.enqueue(NewJob("a"))
    assert len(named.client.jobs()) == 2


def test_wait_outlasts_a_lost_connection_and_gives_up_on_a_silent_one(named: App, sql: Sql) -> None:
    job = named.client.enqueue(NewJob("a"))
    job.cancel()
    with psycopg.connect(sql.info.dsn) as blocker, ThreadPoolExecutor() as threads:
        blocker.execute("lock table slotwise.job")
        waiting = threads.submit(job.wait, 60)
        end_blocked = f"select pg_terminate_backend(pid) {CLIENTS} and wait_event_type = 'Lock'"
        eventually(lambda: sql.execute(end_blocked).fetchall())
        in_loop = threads.submit(asyncio.run, job.wait_async(timeout=0))
        with pytest.raises(slotwise.WaitTimeout):
            job.wait(timeout=0)
        assert isinstance(in_loop.exception(), slotwise.WaitTimeout)
        blocker.rollback()
        assert isinstance(waiting.exception(), slotwise.NotCompleted)
