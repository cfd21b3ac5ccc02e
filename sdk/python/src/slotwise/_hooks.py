"""The code that an app runs round its handlers."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from ._context import Context

Hook = TypeVar("Hook", bound=Callable[[], object])
RunMiddleware = TypeVar("RunMiddleware", bound=Callable[["Context"], Iterator[None]])


class Hooks:
    def __init__(self) -> None:
        self._startup_hooks: list[Callable[[], object]] = []
        self._shutdown_hooks: list[Callable[[], object]] = []
        self._run_middleware: list[Callable[[Context], AbstractContextManager[None]]] = []

    def on_startup(self, hook: Hook) -> Hook:
        """Declares a function or coroutine that each process calls once, before it runs its first handler."""
        self._startup_hooks.append(hook)
        return hook

    def on_shutdown(self, hook: Hook) -> Hook:
        """Declares one that each such process calls before it exits. The last one declared goes first."""
        self._shutdown_hooks.insert(0, hook)
        return hook

    def around_run(self, middleware: RunMiddleware) -> RunMiddleware:
        """Declares a generator that gets the context of each attempt, and yields while the handler runs.

        What the handler raises is raised at the `yield`. It serves sync and async handlers, and the first one declared
        is the outermost.
        """
        if inspect.isasyncgenfunction(middleware) or inspect.iscoroutinefunction(middleware):
            raise TypeError("around_run takes a function that yields once, and is not async")
        self._run_middleware.append(contextmanager(middleware))
        return middleware
