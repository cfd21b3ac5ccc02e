"""Runs each case once for every worker program."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from slotwise.testing import Server
from support.programs import PROGRAMS
from support.rig import Rig
from support.sql import Sql


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    left_out = {program for mark in metafunc.definition.iter_markers("not_for") for program in mark.args}
    metafunc.parametrize("program", [program for program in PROGRAMS if program not in left_out])


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    with Server() as server:
        # Cases crash Postgres but never the machine, so flushing would only make them slow.
        with server.database(scheduler=False) as database, closing(Sql(database.url)) as sql:
            sql.execute("alter system set fsync = off")
            sql.execute("select pg_reload_conf()")
        yield server


@pytest.fixture
def rig(server: Server, program: str) -> Iterator[Rig]:
    # pytest's own directories have paths that are too long for a socket.
    with server.database() as database, tempfile.TemporaryDirectory() as directory, ExitStack() as cleanup:
        rig = Rig(program, database.url, Path(directory), cleanup)
        yield rig
        assert [job.id for job in rig.jobs if job.has_unseen_start()] == [], "these jobs started once too often"
