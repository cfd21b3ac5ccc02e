"""Every Python snippet of the guides, in order, with the names that they leave to the reader."""

import ast
import asyncio
import contextlib
import inspect
import re
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psycopg
import sqlalchemy
from sqlalchemy import orm

import slotwise
from slotwise.testing import Attempt, Database, work_until_empty

DOCS = Path(__file__).parents[3] / "docs" / "reference"


class Guide:
    def __init__(self, page: str, **given: object) -> None:
        self.snippets: list[str] = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
        self.names: dict[str, Any] = {"__name__": __name__, "Iterator": Iterator, **given}

    def run_until(self, text: str | None) -> None:
        """Runs the snippets before the next one that has `text`, or all that are left."""
        while (text not in self.snippets[0]) if text else self.snippets:
            code = compile(self.snippets.pop(0), "the guide", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if inspect.iscoroutine(awaited := eval(code, self.names)):
                asyncio.run(awaited)


class Base(orm.DeclarativeBase):
    pass


class Document(Base):
    __tablename__ = "document"
    text: orm.Mapped[str] = orm.mapped_column(primary_key=True)


def test_the_guide(slotwise_database: Database) -> None:
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(slotwise_database.url), poolclass=sqlalchemy.NullPool
    )
    Base.metadata.create_all(engine)
    guide: Guide = Guide(
        "python.md",
        **{given.__name__: given for given in (dataclass, Decimal, timedelta, Document, orm.Session)},
        engine=engine,
        text="a document",
        chapters=["one", "two three"],
        current_tenant=ContextVar("tenant", default="acme"),
        upload=lambda text: guide.names["count_words"].enqueue(text),
    )
    names = guide.names
    guide.run_until("delay=timedelta")
    with slotwise.Worker(names["app"], light=True):
        assert names["total"].enqueue([names["Line"]("tea", Decimal("1.10"))]).wait(60) == Decimal("1.10")
        guide.run_until("follow_logs")
        assert (names["batch"].completed, names["words"]) == (2, 3)
        guide.run_until("put_schedule")
        assert names["words"] == 2
    guide.run_until(None)

    client = slotwise_database.client
    assert [schedule.name for schedule in client.schedules()] == ["nightly"]
    assert [job.options["priority"] for job in client.jobs(state="scheduled")] == [5]
    assert {"text": "a document"} in [job.payload for job in client.jobs(state="completed")]
    names["test_with_no_database"]()
    names["test_with_a_database"](slotwise_database)
    assert len(client.jobs(tenant="acme")) == 1


def test_the_guide_to_workers(slotwise_database: Database, sql: psycopg.Connection[Any]) -> None:
    sql.execute("create table account as select 7 as id, 0 as credit")
    epochs: list[int] = []
    guide = Guide(
        "python-workers.md",
        psycopg=psycopg,
        time=time,
        asynccontextmanager=contextlib.asynccontextmanager,
        FastAPI=object,
        load_my_model=lambda: SimpleNamespace(embed=lambda text: [len(text)]),
        train_one_epoch=epochs.append,
    )
    names = guide.names
    guide.run_until(".run()")
    app = names["app"]
    embedded, credited = names["embed"].enqueue("text"), names["credit"].enqueue(7)
    work_until_empty(app, devices={"gpu": ["0"]})
    assert embedded.wait(0) == [4]
    assert sql.execute("select credit from account").fetchall() == [(1,)]
    assert app.client.job(credited).state == "completed"
    assert app.client.logs(embedded)[0].text.startswith("embed took ")
    assert Attempt().run(names["embed"], "text").replaces_process is False
    names["model"] = SimpleNamespace(embed=fail_as_cuda_does)
    assert Attempt().run(names["embed"], "text").replaces_process is True

    # It would work until a signal. test_embedding.py runs a script that does.
    assert guide.snippets.pop(0).startswith("slotwise.Worker(")
    guide.run_until(None)

    async def serve() -> None:
        async with names["lifespan"](None):
            await (await names["train"].enqueue_async(epochs=1)).wait_async(60)

    asyncio.run(serve())
    names["test_training_resumes"]()
    names["test_the_whole_way"](slotwise_database)
    assert epochs == [0, 0, 1, 0, 1]


def fail_as_cuda_does(text: str) -> None:
    raise RuntimeError("CUDA error: device-side assert triggered")
