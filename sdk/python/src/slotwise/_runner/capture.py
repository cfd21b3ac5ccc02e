"""Sends what a handler prints or logs to its job's log."""

import contextlib
import logging
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from .._context import Context

current_job: ContextVar[Context | None] = ContextVar("slotwise_job", default=None)
"""Set where jobs share a process. Elsewhere the supervisor reads the process's own output."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: current_job.set(None))

_lock = threading.Lock()
_users = 0
_installed = contextlib.ExitStack()


class _JobStream:
    def __init__(self, stream: Any) -> None:
        self.outside_jobs = stream

    def write(self, text: str) -> int:
        context = current_job.get()
        if context is None or not isinstance(text, str):
            return int(self.outside_jobs.write(text))
        context._backend.log(context._assignment.id, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.outside_jobs, name)


class _JobLogHandler(logging.Handler):
    """Logs a record to the job, unless one of the application's handlers prints it there already."""

    def __init__(self, *, is_child: bool) -> None:
        super().__init__()
        self._is_child = is_child
        self.setFormatter(logging.Formatter("%(levelname)s %(name)s: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        others = [handler for handler in _handlers_of(record.name) if handler is not self]
        if any(isinstance(getattr(handler, "stream", None), _JobStream) for handler in others):
            return
        try:
            if context := current_job.get():
                context.log(self.format(record))
            elif self._is_child:
                sys.stderr.write(self.format(record) + "\n")
            elif not others and logging.lastResort and record.levelno >= logging.lastResort.level:
                logging.lastResort.handle(record)
        except Exception:  # noqa: BLE001 - A bad call to logging must not fail its caller.
            self.handleError(record)


def _handlers_of(name: str) -> Iterator[logging.Handler]:
    logger: logging.Logger | None = logging.getLogger(name)
    while logger:
        yield from logger.handlers
        logger = logger.parent


def wrap_streams(stack: contextlib.ExitStack) -> None:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is not None and not isinstance(stream, _JobStream):
            setattr(sys, name, _JobStream(stream))
            stack.callback(_unwrap_stream, name)


def _unwrap_stream(name: str) -> None:
    if isinstance(stream := getattr(sys, name), _JobStream):
        setattr(sys, name, stream.outside_jobs)


@contextlib.contextmanager
def capturing_output(*, is_child: bool) -> Iterator[None]:
    """Several workers in one process share the capture."""
    global _users
    with _lock:
        _users += 1
        if _users == 1:
            root, handler = logging.getLogger(), _JobLogHandler(is_child=is_child)
            if is_child and not root.handlers and root.level == logging.WARNING:
                root.setLevel(logging.INFO)
            root.addHandler(handler)
            _installed.callback(root.removeHandler, handler)
            wrap_streams(_installed)
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _installed.close()


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A handler may have closed or removed it.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
