"""The supervisor of a worker that an application embeds."""

import asyncio
import logging
import signal
import socket

from .._messages import Description, Target
from ..errors import Error
from .life.life import Shutdown
from .processes.runner_socket import RunnerSocket
from .settings import Settings
from .supervisor import supervise
from .waiting import cancel, first_of, logger

_LAST_MESSAGE_WITHIN = 1.0


class _Host(RunnerSocket):
    """The application, which runs the light jobs and says when to shut down."""

    def __init__(self) -> None:
        super().__init__()
        self.shutdown = Shutdown()
        self.work: asyncio.Future[tuple[Settings, Target | None, Description]] = asyncio.Future()

    def on_work(self, settings: Settings, target: Target | None, description: Description) -> None:
        self.work.set_result((settings, target, description))

    def on_shut_down(self, force: bool) -> None:
        self.shutdown.ask(force=force)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self.listener:
            self.listener.close()
        # One of them may be the cause, so they are charged an attempt.
        self.fail_jobs("the application that ran the handler has died")
        self.shutdown.ask(force=True)


class _LogToHost(logging.Handler):
    def __init__(self, host: _Host) -> None:
        super().__init__()
        self._host = host

    def emit(self, record: logging.LogRecord) -> None:
        self._host.send("logged", record.levelno, record.getMessage())


def main(channel: int) -> None:
    # A service manager may signal every process, and it is the application that decides.
    signal.signal(signal.SIGTERM, lambda *_: None)
    asyncio.run(_supervise(socket.socket(fileno=channel)))


async def _supervise(channel: socket.socket) -> None:
    host = _Host()
    await host.connect(channel)
    logger.addHandler(_LogToHost(host))
    logger.setLevel(logging.INFO)
    await first_of(asyncio.shield(host.work), host.is_disconnected.wait())
    if not host.work.done():
        return await cancel([host.work])
    settings, target, description = host.work.result()
    try:
        await supervise(settings, target, host.shutdown, host, description)
    except Error as error:
        host.send("finished", error)
    else:
        host.send("finished", None)
    host.hang_up()
    await first_of(host.is_disconnected.wait(), timeout=_LAST_MESSAGE_WITHIN)
