from collections.abc import Iterator
from pathlib import Path

import pytest

from slotwise.testing import Database

from . import tasks
from .rig import Rig


@pytest.fixture
def rig(slotwise_database: Database, tmp_path: Path) -> Iterator[Rig]:
    rig = Rig(slotwise_database, tmp_path)
    yield rig
    rig.close()
    tasks.app.close()
