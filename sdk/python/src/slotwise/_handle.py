"""A job that has been enqueued."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, cast

from typing_extensions import TypeVar

from . import views

if TYPE_CHECKING:
    from ._app import App
    from ._signature import Signature

R = TypeVar("R", default=Any)


class JobHandle(Generic[R]):
    """It stands for its id wherever slotwise takes one."""

    __slots__ = ("_app", "_signature", "created", "id")

    def __init__(self, app: App, id: int, created: bool, signature: Signature | None) -> None:
        self.id = id
        self.created = created
        """False if the enqueue joined the holder of a unique key."""
        self._app = app
        self._signature = signature

    def wait(self, timeout: float | None = None) -> R:
        """The job's result, as its handler's return type. See `Client.wait`."""
        return self._typed(self._app.client.wait(self.id, timeout))

    async def wait_async(self, timeout: float | None = None) -> R:
        return self._typed(await self._app.async_client.wait(self.id, timeout))

    def cancel(self) -> bool:
        """False if the job has finished."""
        return self._app.client.cancel(self.id)

    async def cancel_async(self) -> bool:
        return await self._app.async_client.cancel(self.id)

    def fetch(self) -> views.Job:
        """The job's state, progress and options as they are now."""
        return self._app.client.job(self.id)

    async def fetch_async(self) -> views.Job:
        return await self._app.async_client.job(self.id)

    def __index__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"JobHandle(id={self.id}, created={self.created})"

    def _typed(self, result: object) -> R:
        return cast(R, self._signature.read_result(result) if self._signature else result)
