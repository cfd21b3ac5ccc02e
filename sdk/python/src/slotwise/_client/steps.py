"""Each operation is written once, as a generator of steps. `Client` blocks on them, and `AsyncClient` awaits them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Query:
    """A statement that returns one column of JSON as text. Its step gets back the rows."""

    sql: str
    parameters: Sequence[Any] = ()
    connection: object | None = None
    """The application's own, for a statement with one parameter and one row."""
    time_limit: float | None = None


@dataclass(frozen=True)
class Pause:
    seconds: float


Steps = Generator[Query | Pause, list[str], R]


class BlockingRunner:
    def _take(self, step: Query | Pause) -> list[str]:
        raise NotImplementedError

    def _run(self, steps: Steps[R]) -> R:
        try:
            step = next(steps)
            while True:
                try:
                    rows = self._take(step)
                except BaseException as error:  # noqa: BLE001 - the operation raises what it does not handle
                    step = steps.throw(error)
                else:
                    step = steps.send(rows)
        except StopIteration as end:
            result: R = end.value
            return result


class AsyncRunner:
    async def _take(self, step: Query | Pause) -> list[str]:
        raise NotImplementedError

    async def _run(self, steps: Steps[R]) -> R:
        try:
            step = next(steps)
            while True:
                try:
                    rows = await self._take(step)
                except BaseException as error:  # noqa: BLE001 - the operation raises what it does not handle
                    step = steps.throw(error)
                else:
                    step = steps.send(rows)
        except StopIteration as end:
            result: R = end.value
            return result


class operation(Generic[P, R]):
    """Makes a generator of steps a plain method of `Client`, and a coroutine method of `AsyncClient`."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[R]]) -> None:
        @functools.wraps(steps)
        def blocking(client: BlockingRunner, /, *args: P.args, **kwargs: P.kwargs) -> R:
            return client._run(steps(client, *args, **kwargs))

        @functools.wraps(steps)
        async def awaiting(client: AsyncRunner, /, *args: P.args, **kwargs: P.kwargs) -> R:
            return await client._run(steps(client, *args, **kwargs))

        self._blocking: Any = blocking
        self._awaiting: Any = awaiting

    @overload
    def __get__(self, client: BlockingRunner, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: AsyncRunner, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return (self._awaiting if issubclass(owner, AsyncRunner) else self._blocking).__get__(client, owner)
