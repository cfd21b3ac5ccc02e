"""One life of a worker, from its registration until it is evicted, taken over, replaced or shut down."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from ...errors import Error
from ..link import Database, Link
from ..processes.runners import Runners
from ..settings import Settings
from ..waiting import cancel, first_of, logger
from .auto_prefetch import adjust_prefetch
from .heartbeat import Ending, Heartbeat
from .held import HeldAssignments
from .receiver import Receiver

# A killed process may have much memory to give back.
_KILL_WITHIN = 3.0
_LAST_WRITES_WITHIN = 1.0
# The limit on each of the last calls to a database that may be down.
_LAST_CALLS_WITHIN = 2.0
_LISTEN_AGAIN_AFTER = 0.25


@dataclass(frozen=True)
class Shutdown:
    asked: asyncio.Event = field(default_factory=asyncio.Event)
    forced: asyncio.Event = field(default_factory=asyncio.Event)

    def ask(self, *, force: bool = False) -> None:
        self.asked.set()
        if force:
            self.forced.set()


class Life:
    def __init__(
        self,
        worker: str,
        settings: Settings,
        database: Database,
        runners: Runners,
        shutdown: Shutdown,
        usage: Callable[[], dict[str, str]] | None,
    ) -> None:
        self._worker = worker
        self._settings = settings
        self._database = database
        self._shutdown = shutdown
        self._held = HeldAssignments(settings, database, worker, runners)
        self._heartbeat = Heartbeat(database, worker, self._held, usage)
        self._receiver = Receiver(database, worker, self._held)
        if settings.poll_only:
            self._held.on_room = self._receiver.receive_now.set

    async def run(self) -> Ending | None:
        """Returns how the database ended this life, or None after a shutdown."""
        held = self._held
        heartbeat = asyncio.ensure_future(self._heartbeat.run())
        loops = [self._receiver.run(), held.reporter.run(), held.recorder.run(), self._withdraw_at_shutdown()]
        if not self._settings.poll_only:
            loops.append(self._listen())
        if self._settings.prefetch == "auto":
            loops.append(adjust_prefetch(Link(self._database), self._worker, held))
        try:
            await first_of(self._wind_down(heartbeat), *loops)
            if heartbeat.done():
                return heartbeat.result()
            await cancel([heartbeat])
            await self._leave()
            return None
        finally:
            await cancel([heartbeat])
            self._database.reset()

    async def _listen(self) -> NoReturn:
        link = Link(self._database)
        while True:
            try:
                await link.call(f'listen "slotwise_{self._worker}"')
            except Error as error:
                logger.debug("cannot listen; polling meanwhile: %s", error)
            else:
                self._receiver.receive_now.set()
                async for payload in link.notifications():
                    (self._heartbeat.beat_now if payload == "stop" else self._receiver.receive_now).set()
                link.cut()
                self._heartbeat.beat_now.set()
            await asyncio.sleep(_LISTEN_AGAIN_AFTER)

    async def _withdraw_at_shutdown(self) -> NoReturn:
        await self._shutdown.asked.wait()
        self._held.close()
        if not self._held.runs_nothing():
            await self._held.copies.withdraw()
        while True:
            await asyncio.Event().wait()

    async def _wind_down(self, heartbeat: "asyncio.Future[Ending]") -> None:
        """Waits for a reason to end, and then until the worker holds as little as it ever will."""
        held = self._held
        await first_of(self._shutdown.forced.wait(), self._finish_for_shutdown(), self._stop_when_offline(heartbeat))
        held.abort_all()
        await first_of(held.until(held.runs_nothing), timeout=_KILL_WITHIN)
        await first_of(held.until(held.has_reported_all_that_ended), timeout=_LAST_WRITES_WITHIN)
        held.recorder.give_up_overdue()
        await first_of(held.until(held.has_reported_all_that_ended), timeout=_LAST_CALLS_WITHIN)
        if not held.has_reported_all_that_ended():
            logger.warning("leaving with reports that the database has not answered; their jobs may run again")

    async def _finish_for_shutdown(self) -> None:
        held, settings = self._held, self._settings
        await self._shutdown.asked.wait()
        held.close()

        def is_finished() -> bool:
            return held.runs_nothing() and held.has_reported_all_that_ended()

        await first_of(held.until(is_finished), timeout=settings.grace_period)
        held.stop_all("shutting_down", settings.time_to_stop_at_shutdown)
        await first_of(held.until(is_finished), timeout=settings.time_to_stop_at_shutdown)

    async def _stop_when_offline(self, heartbeat: "asyncio.Future[Ending]") -> None:
        await asyncio.wait([heartbeat])
        self._held.stop_all("evicted", self._settings.time_to_stop)
        # With no limit of its own: a next life must not use the slots and devices that a handler still has.
        await self._held.until(self._held.runs_nothing)

    async def _leave(self) -> None:
        call = Link(self._database).call("select slotwise.deregister_worker(%s::uuid, release => true)", self._worker)
        try:
            problem = None if await first_of(call, timeout=_LAST_CALLS_WITHIN) else "no answer"
        except Error as error:
            problem = str(error)
        if problem:
            logger.warning("cannot deregister; the worker will be evicted instead: %s", problem)
        else:
            logger.info("deregistered")
