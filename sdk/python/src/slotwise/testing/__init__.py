"""Helps to test an application's jobs, with a real database or with none."""

from ._enqueued import assert_enqueued, capture, enqueued
from ._server import Database, Server

__all__ = [
    "Database",
    "Server",
    "assert_enqueued",
    "capture",
    "enqueued",
]
