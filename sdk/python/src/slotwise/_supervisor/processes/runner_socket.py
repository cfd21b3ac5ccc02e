"""The supervisor's end of the socket to a runner."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any, Protocol, cast

from ..._messages import FrameReader, Message, Outcome, failed, frame
from ..life.copies import Readiness


class Listener(Protocol):
    """Hears what a runner says of its assignments."""

    def ended(self, assignment: int, outcome: Outcome) -> None: ...
    def close(self) -> None: ...
    def fill_slots(self) -> None: ...
    def log(self, assignment: int, text: str) -> None: ...
    def progress(self, assignment: int, progress: str) -> None: ...
    def completing(self, assignment: int, reply: Callable[[object], None]) -> None: ...
    def set_ready(self, assignment: int, said: Readiness, reply: Callable[[object], None]) -> None: ...
    def query(self, sql: str, parameters: tuple[object, ...], reply: Callable[[object], None]) -> None: ...


class RunnerSocket(asyncio.Protocol):
    def __init__(self) -> None:
        self.jobs: set[int] = set()
        self.is_spent = False
        """Whether a handler has asked that the process get no more jobs."""
        self.listener: Listener | None = None
        self.is_disconnected = asyncio.Event()
        self._transport: asyncio.Transport | None = None
        self._unsent: list[Message] = []
        self._reader = FrameReader()

    async def connect(self, channel: socket.socket) -> None:
        await asyncio.get_running_loop().create_connection(lambda: self, sock=channel)

    def send(self, *message: Any) -> None:
        if self._transport is None:
            self._unsent.append(message)
        elif not self._transport.is_closing():
            self._transport.write(frame([message]))

    def hang_up(self) -> None:
        """Disconnects once all that was sent has gone."""
        if self._transport is not None:
            self._transport.close()

    def disconnect(self) -> None:
        if self._transport is not None:
            self._transport.abort()

    def abort(self, assignment: int) -> None:
        self.send("abort", assignment)

    def fail_jobs(self, error: str) -> None:
        for assignment in list(self.jobs):
            self.on_ended(assignment, failed(error))
        if self.listener:
            self.listener.fill_slots()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.write(frame(self._unsent))
        self._unsent.clear()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_disconnected.set()

    def data_received(self, data: bytes) -> None:
        for message in self._reader.feed(data):
            getattr(self, "on_" + message[0])(*message[1:])
        if self.listener:
            self.listener.fill_slots()

    def on_ended(self, assignment: int, outcome: Outcome) -> None:
        if self.listener and assignment in self.jobs:
            self.jobs.remove(assignment)
            self.listener.ended(assignment, outcome)

    def on_log(self, assignment: int, text: str) -> None:
        if self.listener and assignment in self.jobs:
            self.listener.log(assignment, text)

    def on_progress(self, assignment: int, progress: str) -> None:
        if self.listener and assignment in self.jobs:
            self.listener.progress(assignment, progress)

    def on_spent(self) -> None:
        self.is_spent = True

    def on_completing(self, request: int, assignment: int) -> None:
        if self.listener and assignment in self.jobs:
            self.listener.completing(assignment, lambda answer: self.send("reply", request, answer))
        else:
            self.send("reply", request, [])

    def on_set_ready(self, request: int, assignment: int, ready: bool, address: str | None) -> None:
        if self.listener and assignment in self.jobs:
            self.listener.set_ready(
                assignment, Readiness(ready, address), lambda answer: self.send("reply", request, answer)
            )
        else:
            self.send("reply", request, [(False,)])

    def on_query(self, request: int, sql: str, parameters: tuple[object, ...]) -> None:
        if self.listener:
            self.listener.query(sql, parameters, lambda answer: self.send("reply", request, answer))
