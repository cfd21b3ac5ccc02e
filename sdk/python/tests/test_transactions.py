"""A job exists only if the application's transaction commits."""

import asyncio
from typing import Any

import psycopg
import pytest
import sqlalchemy
from django.db import transaction
from psycopg.rows import dict_row
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

import slotwise
from slotwise import App, NewJob


def note(context: object, text: str) -> None: ...


def stored(app: App) -> list[str]:
    return [job.payload["text"] for job in reversed(app.client.jobs())]


def test_psycopg(app: App) -> None:
    job = app.job(note)
    with psycopg.connect(app.url, row_factory=dict_row, cursor_factory=psycopg.RawCursor) as connection:
        job.options(connection=connection).enqueue("undone")
        connection.rollback()
        uncommitted = job.options(connection=connection.cursor()).enqueue("100% :kept")
        app.client.enqueue_many([job.new("listed")], connection=connection)
        with pytest.raises(slotwise.NotFound, match="not committed yet"):
            uncommitted.wait()
        with pytest.raises(TypeError, match="use the plain form"):
            asyncio.run(job.options(connection=connection).enqueue_async("wrong"))
    assert stored(app) == ["100% :kept", "listed"]


def test_async_psycopg(app: App) -> None:
    job = app.job(note)

    async def produce() -> None:
        async with await psycopg.AsyncConnection.connect(app.url) as connection:
            await job.options(connection=connection).enqueue_async("undone")
            await connection.rollback()
            await job.options(connection=connection).enqueue_async("kept")
            assert stored(app) == []
            with pytest.raises(TypeError, match="use the async form"):
                job.options(connection=connection).enqueue("wrong")

    asyncio.run(produce())
    assert stored(app) == ["kept"]


def test_sqlalchemy(app: App) -> None:
    job = app.job(note)
    engine = sqlalchemy.create_engine(app.url.replace("postgres:", "postgresql+psycopg:"))
    scoped = orm.scoped_session(orm.sessionmaker(engine))
    connections: list[Any] = [orm.Session(engine), engine.connect(), scoped]
    for number, connection in enumerate(connections):
        with pytest.raises(slotwise.InvalidArgument, match=r"^slots"):
            job.options(connection=connection, slots=0).enqueue("refused")
        connection.rollback()
        job.options(connection=connection).enqueue("undone")
        connection.rollback()
        job.options(connection=connection).enqueue("100% :kept")
        assert len(stored(app)) == number
        connection.commit()
        connection.close()
    with pytest.raises(TypeError, match="not Engine"):
        app.client.enqueue(NewJob("a"), connection=engine)  # type: ignore[arg-type]
    engine.dispose()
    assert stored(app) == ["100% :kept"] * 3


@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
def test_async_sqlalchemy(app: App, driver: str) -> None:
    job = app.job(note)

    async def produce() -> None:
        engine = create_async_engine(app.url.replace("postgres:", f"postgresql+{driver}:"))
        async with AsyncSession(engine) as session:
            with pytest.raises(slotwise.InvalidArgument, match=r"^slots"):
                await job.options(connection=session, slots=0).enqueue_async("refused")
            await session.rollback()
            await job.options(connection=session).enqueue_async("undone")
            await session.rollback()
            await job.options(connection=session).enqueue_async("session")
            assert stored(app) == []
            await session.commit()
        async with engine.begin() as connection:
            await job.options(connection=connection).enqueue_async("connection")
        await engine.dispose()

    asyncio.run(produce())
    assert stored(app) == ["session", "connection"]


def test_django(app: App, django_connection: Any) -> None:
    job = app.job(note).options(connection=django_connection)
    with pytest.raises(slotwise.InvalidArgument, match=r"^slots"), transaction.atomic():
        job.enqueue("undone")
        job.options(slots=0).enqueue("refused")
    with transaction.atomic():
        job.enqueue("100% kept")
        assert stored(app) == []
    assert stored(app) == ["100% kept"]
