"""Waits and retries on the supervisor's event loop."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Iterable
from typing import Any

logger = logging.getLogger("slotwise.worker")

_FIRST_PAUSE = 0.02


class Wakeup(asyncio.Event):
    """Wakes one loop, and is remembered if that loop is busy."""

    async def wait_at_most(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self.set)
        try:
            await self.wait()
        finally:
            timer.cancel()
        self.clear()


class Backoff:
    """Pauses ever longer between failures, and logs only the first of a series and its end."""

    def __init__(self, purpose: str) -> None:
        self._purpose = purpose
        self._pause = 0.0

    async def failed(self, error: Exception, longest: float = 0.5) -> None:
        if not self._pause:
            logger.warning("cannot %s; trying again: %s", self._purpose, error)
        self._pause = min(max(self._pause * 2, _FIRST_PAUSE), longest)
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))

    def succeeded(self) -> None:
        if self._pause:
            logger.info("can %s again", self._purpose)
        self._pause = 0.0


async def first_of(*calls: Awaitable[Any], timeout: float | None = None) -> Any:
    """The result of the first call to end, or None after `timeout`. The others are cancelled."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return next((task.result() for task in tasks if task.done()), None)
    finally:
        await cancel(tasks)


async def cancel(tasks: Iterable["asyncio.Future[Any]"]) -> None:
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
