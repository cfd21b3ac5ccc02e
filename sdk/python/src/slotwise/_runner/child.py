"""A child process of a worker: loads the app, calls its hooks, and runs its handlers."""

import asyncio
import contextlib
import faulthandler
import inspect
import io
import os
import queue
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

from .._messages import Message
from .attempt import explain
from .capture import capturing_output, flush_output, wrap_streams
from .channel import Channel
from .loading import describe, load
from .runner import Runner, SoleRunner


class _Child:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._orders: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._runner: Runner | None = None
        self._has_runner = threading.Event()

    def run(self) -> None:
        self._channel.start(self._on_message, _kill_own_group)
        try:
            app = load(self._orders.get()[1])
            self._channel.send(("described", describe(app)))
            order, *arguments = self._orders.get()
            if order == "exit":
                return
            shared, threads = arguments
            loop, channel = self._loop, self._channel
            self._runner = Runner(app, channel, loop, threads=threads) if shared else SoleRunner(app, channel, loop)
            if not shared:
                # Its jobs queue up, and so can be stopped while a hook is still loading.
                self._has_runner.set()
            self._call_hooks(app._startup_hooks)
        except BaseException as error:  # noqa: BLE001
            flush_output()
            self._channel.send(("broken", explain(error)))
            return
        with capturing_output(is_child=True):
            self._channel.send(("ready",))
            self._has_runner.set()
            if isinstance(self._runner, SoleRunner):
                self._runner.work()
            else:
                self._loop.run_forever()
            self._call_hooks(app._shutdown_hooks)

    def _on_message(self, name: str, *arguments: Any) -> None:
        if name in ("load", "serve", "exit"):
            self._orders.put((name, *arguments))
        if name in ("load", "serve") or (name == "exit" and self._runner is None):
            return
        # Holding back the next message keeps a stop behind the job that it is for.
        self._has_runner.wait()
        if name != "exit":
            getattr(self._runner, "on_" + name)(*arguments)
        elif isinstance(self._runner, SoleRunner):
            self._runner.end_work()
        else:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _call_hooks(self, hooks: list[Callable[[], object]]) -> None:
        for hook in hooks:
            if inspect.isawaitable(returned := hook()):
                self._loop.run_until_complete(returned)


def main(channel: int) -> None:
    # A service manager may signal every process, and it is the supervisor that decides. Unlike SIG_IGN, a function is
    # not inherited by the programs that a handler starts.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.siginterrupt(signal.SIGTERM, False)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    faulthandler.enable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    # Before the app is imported, so that its logging handlers write to the wrapped streams.
    wrap_streams(contextlib.ExitStack())
    _Child(Channel(socket.socket(fileno=channel))).run()


def _kill_own_group() -> None:
    """The supervisor has died."""
    os.killpg(0, signal.SIGKILL)
