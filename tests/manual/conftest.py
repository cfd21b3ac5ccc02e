import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from reader import Reader
from slotwise.testing import Server


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    with Server() as server:
        yield server


@pytest.fixture
def reader(server: Server) -> Iterator[Reader]:
    # pytest's own directories have paths that are too long for a socket.
    with (
        server.database() as database,
        tempfile.TemporaryDirectory() as scratch,
        Reader(Path(scratch), server.binary, database.url) as reader,
    ):
        yield reader
