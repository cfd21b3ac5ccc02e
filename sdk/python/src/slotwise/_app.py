"""An application's jobs, and the database that they go to."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, overload

from typing_extensions import Unpack

from . import _tracing
from ._client import AsyncClient, Client
from ._definition import JobDefinition
from ._hooks import Hooks
from ._new_job import NewJob
from ._options import Options
from .errors import InvalidArgument

P = ParamSpec("P")
R = TypeVar("R")
EnqueueMiddleware = TypeVar("EnqueueMiddleware", bound=Callable[[list[NewJob]], Iterator[None]])

_SQLALCHEMY_SCHEME = re.compile(r"^postgresql\+\w+://")


class JobDecorator(Protocol):
    @overload
    def __call__(self, handler: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]], /) -> JobDefinition[P, R]: ...
    @overload
    def __call__(self, handler: Callable[Concatenate[Any, P], R], /) -> JobDefinition[P, R]: ...


class App(Hooks):
    """Connects at first use, to `url` or else to `DATABASE_URL`. Threads, event loops and forks may share it.

    With `opentelemetry`, trace context passes from an enqueue to its handler. `max_connections` bounds the pool of
    each client.
    """

    def __init__(self, url: str | None = None, *, opentelemetry: bool = False, max_connections: int = 10) -> None:
        if max_connections < 1:
            raise InvalidArgument(f"max_connections must be at least 1, not {max_connections}")
        if opentelemetry:
            _tracing.check_installed()
        super().__init__()
        self._url = url
        self._enqueue_middleware: list[Callable[[list[NewJob]], AbstractContextManager[None]]] = []
        self._captured: list[NewJob] | None = None
        self.opentelemetry = opentelemetry
        self.definitions: dict[str, JobDefinition[..., Any]] = {}
        self.client = Client(self, max_connections)
        self.async_client = AsyncClient(self, max_connections)

    @property
    def url(self) -> str:
        url = os.environ.get("DATABASE_URL") if self._url is None else self._url
        if not url:
            raise InvalidArgument("no database is named: set DATABASE_URL, or pass a URL to App")
        return _SQLALCHEMY_SCHEME.sub("postgresql://", url)

    @url.setter
    def url(self, url: str | None) -> None:
        self._url = url

    @overload
    def job(self, handler: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]], /) -> JobDefinition[P, R]: ...
    @overload
    def job(self, handler: Callable[Concatenate[Any, P], R], /) -> JobDefinition[P, R]: ...
    @overload
    def job(self, /, *, kind: str | None = None, light: bool = False, **options: Unpack[Options]) -> JobDecorator: ...
    def job(
        self,
        handler: Callable[..., Any] | None = None,
        /,
        *,
        kind: str | None = None,
        light: bool = False,
        **options: Unpack[Options],
    ) -> Any:
        """Declares a handler. The kind is the function's name unless it is given, and the options are defaults.

        A `light` job runs on a thread or the event loop, rather than in a child process of its own.
        """

        def define(handler: Callable[..., Any]) -> JobDefinition[..., Any]:
            if not callable(handler):
                raise TypeError(f"app.job takes a function; to name the kind, write app.job(kind={handler!r})")
            name = handler.__name__ if kind is None else kind
            if name in self.definitions:
                raise InvalidArgument(f"the kind {name!r} already has a handler; give one of them another with kind=")
            self.definitions[name] = JobDefinition(self, handler, name, options, light=light)
            return self.definitions[name]

        return define if handler is None else define(handler)

    def around_enqueue(self, middleware: EnqueueMiddleware) -> EnqueueMiddleware:
        """Declares a generator that gets the jobs of each enqueue, may change them, and yields while they are stored.

        It serves both clients. The first one declared is the outermost.
        """
        self._enqueue_middleware.append(contextmanager(middleware))
        return middleware

    def close(self) -> None:
        """Closes the connections that are not in use. A later call opens another."""
        self.client._pool.close()
        self.async_client._pool.close()
