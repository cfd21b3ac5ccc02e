"""A runner's end of the socket to its supervisor. Any thread may use it."""

import contextlib
import itertools
import os
import queue
import socket
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from .._messages import FrameReader, Message, frame
from ..errors import AssignmentLost

_sockets: "weakref.WeakSet[socket.socket]" = weakref.WeakSet()


def _close_sockets() -> None:
    """A fork that kept them would hide the death of its parent, and could garble its messages."""
    for inherited in _sockets:
        inherited.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_sockets)


class Channel:
    def __init__(self, connected: socket.socket) -> None:
        connected.set_inheritable(False)
        connected.setblocking(True)
        _sockets.add(connected)
        self._socket = connected
        self._sending = threading.RLock()
        self._posted: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._requests: dict[int, Future[Any]] = {}
        self._is_closed = False

    def start(self, on_message: Callable[..., None], on_close: Callable[[], None]) -> None:
        """Both are called on a thread of the channel's own, so they are heard while a handler blocks."""
        threading.Thread(target=self._read, args=(on_message, on_close), name="slotwise-read", daemon=True).start()
        threading.Thread(target=self._write_posted, name="slotwise-write", daemon=True).start()

    def send(self, *messages: Message) -> None:
        """Returns once the messages would survive a crash of this process."""
        data = frame(list(messages))
        if self._socket.fileno() >= 0:
            with self._sending, contextlib.suppress(OSError):
                self._socket.sendall(data)

    def post(self, message: Message) -> None:
        """Sends it soon, in one list with the others that are posted until then."""
        self._posted.put(message)

    def request(self, name: str, *arguments: object) -> Future[Any]:
        number, reply = next(self._numbers), Future[Any]()
        reply.set_running_or_notify_cancel()
        self._requests[number] = reply
        self.send((name, number, *arguments))
        if self._is_closed or self._socket.fileno() < 0:
            self._fail_requests()
        return reply

    def close(self) -> None:
        self._posted.put(None)
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _read(self, on_message: Callable[..., None], on_close: Callable[[], None]) -> None:
        reader = FrameReader()
        try:
            while data := self._receive():
                for message in reader.feed(data):
                    if message[0] == "reply":
                        self._settle(*message[1:])
                    else:
                        on_message(*message)
        finally:
            self._is_closed = True
            self._fail_requests()
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            on_close()

    def _receive(self) -> bytes:
        try:
            return self._socket.recv(1 << 16)
        except OSError:
            return b""

    def _settle(self, number: int, answer: object) -> None:
        if reply := self._requests.pop(number, None):
            reply.set_exception(answer) if isinstance(answer, Exception) else reply.set_result(answer)

    def _fail_requests(self) -> None:
        for number in list(self._requests):
            self._settle(number, AssignmentLost("this process has no worker any more"))

    def _write_posted(self) -> None:
        while True:
            messages = [self._posted.get()]
            messages += [self._posted.get() for _ in range(self._posted.qsize())]
            self.send(*filter(None, messages))
            if None in messages:
                return
