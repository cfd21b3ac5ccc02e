"""What is past a limit is refused by name, in a process that has a cap on its memory."""

import os
import subprocess
import sys

import pytest

from slotwise import App
from slotwise.testing import Database

PROGRAM = """
import itertools, resource, sys
from slotwise import App, LimitExceeded, NewJob

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
client = App(sys.argv[1]).client
try:
    client.{call}
except LimitExceeded as refusal:
    print(refusal)
"""


@pytest.mark.parametrize(
    ("call", "naming"),
    [
        ("enqueue(NewJob('k', 'x' * ((16 << 20) - 1)))", "payload has 16777217 bytes"),
        ("enqueue(NewJob('k', ['x' * (1 << 20)] * 256))", "16 MiB for payload"),
        ("enqueue_many(NewJob('k', n) for n in itertools.count())", "at most 100000 jobs"),
        ("enqueue_many([NewJob('k', 'x' * (1 << 20))] * 100_000)", "at most 256 MiB"),
    ],
)
def test_a_refusal_names_the_limit(slotwise_database: Database, app: App, call: str, naming: str) -> None:
    command = [sys.executable, "-c", PROGRAM.format(call=call), slotwise_database.url]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert naming in subprocess.check_output(command, env=environment, text=True)
    assert app.client.jobs() == []
