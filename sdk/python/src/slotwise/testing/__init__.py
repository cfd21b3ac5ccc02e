"""Helps to test an application's jobs, with a real database or with none."""

from ._attempt import Attempt, Recording
from ._enqueued import assert_enqueued, capture, enqueued
from ._server import Database, Server
from ._work import work_until_empty, work_until_empty_async

__all__ = [
    "Attempt",
    "Database",
    "Recording",
    "Server",
    "assert_enqueued",
    "capture",
    "enqueued",
    "work_until_empty",
    "work_until_empty_async",
]
