"""Takes a worker from its start through its lives to its exit."""

import contextlib
import resource
import socket

from .. import _json
from .._messages import Description, Target
from ..errors import Error, Replaced
from .hardware.detected_gpus import DetectedGpus
from .hardware.machine import Machine
from .life.heartbeat import BEAT
from .life.life import Life, Shutdown
from .link import Database, Link
from .processes.runner_socket import RunnerSocket
from .processes.runners import Runners
from .settings import Settings
from .waiting import Backoff, first_of, logger

_NAME_IS_TAKEN = "55006"
_CHILDREN_EXIT_WITHIN = 8.0
_FILES_PER_CHILD = 8

_REGISTER = """select slotwise.register_worker(
    name => %s::text, kinds => %s::text[], slots => %s::int, labels => %s::jsonb, resources => %s::jsonb,
    devices => %s::jsonb, queues => %s::text[], pool => %s::text, address => %s::text, metadata => %s::jsonb,
    take_over => %s, previous => %s::uuid, host => %s::text, kill_after => make_interval(secs => %s),
    device_memory => %s::jsonb
)::text"""


async def supervise(
    settings: Settings,
    target: Target | None,
    shutdown: Shutdown,
    host: RunnerSocket | None = None,
    description: Description | None = None,
) -> None:
    """`host` is the application that embeds the worker, and runs its light jobs."""
    gpus = DetectedGpus()
    try:
        complete = await first_of(gpus.add_to(settings), shutdown.asked.wait()) if settings.detect_gpus else settings
        if isinstance(complete, Settings):
            await _Supervisor(complete, target, shutdown, host, gpus).run(description)
    finally:
        await gpus.close()


class _Supervisor:
    def __init__(
        self,
        settings: Settings,
        target: Target | None,
        shutdown: Shutdown,
        host: RunnerSocket | None,
        gpus: DetectedGpus,
    ) -> None:
        self._settings = settings
        self._shutdown = shutdown
        self._host = host
        self._gpus = gpus
        self._runners = Runners(settings, target, host)
        self._machine = Machine() if settings.detect_resources or settings.report_usage else None

    async def run(self, description: Description | None) -> None:
        _allow_open_files(64 + _FILES_PER_CHILD * self._settings.slots)
        try:
            description = await first_of(self._runners.prepare(description), self._shutdown.asked.wait())
            if isinstance(description, Description):
                await self._live(Database(description.url, poll_only=self._settings.poll_only))
        finally:
            await first_of(self._runners.close(), self._shutdown.forced.wait(), timeout=_CHILDREN_EXIT_WITHIN)
            self._runners.kill()
            await first_of(self._runners.close(), timeout=1)

    async def _live(self, database: Database) -> None:
        settings, shutdown = self._settings, self._shutdown
        usage = self._usage if settings.report_usage else None
        worker = await first_of(self._register(database, None), shutdown.asked.wait())
        while isinstance(worker, str):
            logger.info(
                "registered as %s; slots: %d; kinds: %s", settings.name, settings.slots, ", ".join(self._kinds())
            )
            if self._host is not None:
                self._host.send("registered")
            ending = await Life(worker, settings, database, self._runners, shutdown, usage).run()
            if ending == "replaced":
                raise self._replaced()
            if ending != "evicted" or shutdown.asked.is_set():
                return
            logger.warning("evicted; registering again")
            worker = await first_of(self._register_again(database, worker), shutdown.asked.wait())

    async def _register(self, database: Database, previous: str | None) -> str:
        settings, link = self._settings, Link(database)
        detected = self._machine.capacity() if self._machine and settings.detect_resources else {}
        try:
            [(worker,)] = await link.call(
                _REGISTER,
                settings.name,
                self._kinds(),
                settings.slots + (0 if settings.prefetch == "auto" else settings.prefetch),
                _json.dumps(dict(settings.labels)),
                _json.dumps({**detected, **settings.resources}),
                _json.dumps(dict(settings.devices)),
                None if settings.queues is None else list(settings.queues),
                settings.pool,
                settings.address,
                None if settings.metadata is None else _json.dumps(settings.metadata),
                settings.take_over and previous is None,
                previous,
                socket.gethostname(),
                settings.kill_after,
                _json.dumps(dict(settings.device_memory)),
            )
        finally:
            link.cut()
        return str(worker)

    async def _register_again(self, database: Database, evicted: str) -> str | None:
        """Unlike the first registration, this one outwaits an outage. None if the name was taken over meanwhile."""
        backoff, is_taken = Backoff("register"), False
        while True:
            try:
                if not is_taken:
                    return await self._register(database, evicted)
                [(_, _, _, taken_over, _)] = await Link(database).call(BEAT, evicted, None)
                break
            except Error as error:
                if error.sqlstate == _NAME_IS_TAKEN:
                    is_taken = True
                elif error.is_transient:
                    await backoff.failed(error, 1.0)
                else:
                    raise
        database.reset()
        if not taken_over:
            raise self._replaced()
        return None

    def _usage(self) -> dict[str, str]:
        assert self._machine is not None
        return {**self._machine.usage(), **self._gpus.usage}

    def _kinds(self) -> list[str]:
        return sorted(self._runners.is_light)

    def _replaced(self) -> Replaced:
        return Replaced(f"another worker has registered under the name {self._settings.name!r}")


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(count, hard) if hard >= 0 else count, hard))
