"""The fixtures, which pytest finds once the package is installed."""

from collections.abc import Iterator

import pytest

from ._server import Database, Server


@pytest.fixture(scope="session")
def slotwise_server() -> Iterator[Server]:
    """One private Postgres for the whole run."""
    with Server() as server:
        yield server


@pytest.fixture
def slotwise_database(slotwise_server: Server, monkeypatch: pytest.MonkeyPatch) -> Iterator[Database]:
    """A fresh database with a scheduler. `DATABASE_URL` names it, so an `App()` without a URL of its own uses it."""
    with slotwise_server.database() as database:
        monkeypatch.setenv("DATABASE_URL", database.url)
        yield database
