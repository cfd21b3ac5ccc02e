"""What `@app.job` makes of a handler."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from typing_extensions import Unpack

from ._handle import JobHandle
from ._new_job import NewJob
from ._options import Options, check_keywords
from ._signature import Arguments, Signature

if TYPE_CHECKING:
    from ._app import App
    from ._transactions import AsyncConnection, Connection

P = ParamSpec("P")
R = TypeVar("R")


class JobDefinition(Generic[P, R]):
    """A kind of job: its handler, the types of its payload and result, and its options."""

    def __init__(
        self, app: App, handler: Callable[..., Any], kind: str, options: Options, *, light: bool = False
    ) -> None:
        check_keywords(options, Options)
        functools.update_wrapper(self, handler, updated=())
        self.app = app
        self.kind = kind
        self.handler = handler
        self.light = light
        self.is_async = inspect.iscoroutinefunction(handler)
        self._signature = Signature(kind, handler)
        self._options = options
        self._connection: Any = None

    def options(self, *, connection: Connection | None = None, **options: Unpack[Options]) -> JobDefinition[P, R]:
        """A copy in which these options replace earlier ones. With `connection`, it enqueues in that transaction."""
        check_keywords(options, Options)
        changed = copy.copy(self)
        changed._options = {**self._options, **options}
        if connection is not None:
            changed._connection = connection
        return changed

    def enqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> JobHandle[R]:
        connection: Connection | None = self._connection
        return self.app.client.enqueue(self._new(args, kwargs), connection=connection)

    async def enqueue_async(self, /, *args: P.args, **kwargs: P.kwargs) -> JobHandle[R]:
        connection: AsyncConnection | None = self._connection
        return await self.app.async_client.enqueue(self._new(args, kwargs), connection=connection)

    def new(self, /, *args: P.args, **kwargs: P.kwargs) -> NewJob[R]:
        """Describes a job for `enqueue_many`, `put_schedule` or `put_daemon`, and stores nothing."""
        if self._connection is not None:
            raise TypeError("new() stores nothing, so pass the connection to enqueue_many instead of options()")
        return self._new(args, kwargs)

    def handle(self, job_id: int) -> JobHandle[R]:
        """For a job of this kind that was enqueued elsewhere."""
        return JobHandle(self.app, job_id, False, self._signature)

    def decode_payload(self, text: str) -> Arguments:
        """The handler's arguments, after the context, for a payload in JSON."""
        return self._signature.decode_payload(text)

    def encode_result(self, result: object) -> str:
        """What the handler returned, checked and as JSON."""
        return self._signature.encode_result(result)

    def __call__(self, context: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        """Calls the handler here and now."""
        return self.handler(context, *args, **kwargs)

    def __repr__(self) -> str:
        return f"<job {self.kind}>"

    def _new(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> NewJob[R]:
        job: NewJob[R] = NewJob(self.kind, self._signature.payload_of(args, kwargs), **self._options)
        job._signature = self._signature
        return job
