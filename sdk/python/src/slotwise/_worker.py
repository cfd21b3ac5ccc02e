"""A worker inside an application's own process."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import logging
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from typing_extensions import Self, Unpack

from ._app import App
from ._launch import command_for
from ._messages import Description, Message
from ._runner.capture import capturing_output
from ._runner.channel import Channel
from ._runner.loading import describe, locate, refuse_while_loading
from ._runner.runner import Runner
from ._supervisor.settings import Settings, WorkerOptions
from .errors import Error

_logger = logging.getLogger("slotwise.worker")


class Worker:
    """Runs an app's jobs until it is stopped, once. As a context manager, sync or async, it works in the background.

    Light jobs run in this process, and others in child processes, which import the app's module. Heartbeats come from
    a process of their own, so nothing that this one does gets the worker evicted.
    """

    def __init__(self, app: App, **options: Unpack[WorkerOptions]) -> None:
        self._app = app
        self._settings = Settings.of(options)
        self._channel: Channel | None = None
        self._stop_requests: list[Message] = []
        self._has_started = False
        self._registered: Future[None] = Future()
        self._finished: Future[None] = Future()
        # A waiter that is cancelled must not cancel them.
        self._registered.set_running_or_notify_cancel()
        self._finished.set_running_or_notify_cancel()

    @property
    def name(self) -> str:
        return self._settings.name

    def run(self) -> None:
        """Blocks. On the main thread, SIGTERM or SIGINT begins the shutdown, and a second one forces it."""
        with self._stopping_at_signals():
            asyncio.run(self.run_async())

    async def run_async(self) -> None:
        """Runs light coroutines on the caller's event loop. Cancelling it forces the shutdown."""
        self._claim()
        await self._work()

    def stop(self, *, force: bool = False) -> None:
        """Begins the shutdown, from any thread, and returns at once. With `force`, jobs get no grace period."""
        self._stop_requests.append(("shut_down", force))
        if self._channel is not None:
            self._channel.post(("shut_down", force))

    def __enter__(self) -> Self:
        """Returns once the worker has registered."""
        self._claim()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run_in_background()], daemon=True)
        self._thread.start()
        self._registered.result()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()
        self._finished.result()

    async def __aenter__(self) -> Self:
        self._claim()
        self._task = asyncio.ensure_future(self._run_in_background())
        try:
            await asyncio.wrap_future(self._registered)
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        await self._task
        self._finished.result()

    def _claim(self) -> None:
        refuse_while_loading()
        if self._has_started:
            raise RuntimeError("a Worker runs only once; make another")
        self._has_started = True

    async def _work(self) -> None:
        description = describe(self._app)
        runs_handlers = any(self._settings.choose_kinds(description.is_light).values())
        async with contextlib.AsyncExitStack() as stack:
            if runs_handlers:
                await _call_hooks(self._app._startup_hooks)
                stack.push_async_callback(_call_hooks, self._app._shutdown_hooks)
                stack.enter_context(capturing_output(is_child=False))
            await self._supervise(description)

    async def _run_in_background(self) -> None:
        try:
            await self._work()
        except (Exception, SystemExit) as error:
            if self._registered.done():
                _logger.exception("the worker has ended")
            else:
                self._registered.set_exception(error)
            self._finished.set_exception(error)
        else:
            self._note_registration()
            self._finished.set_result(None)

    def _note_registration(self) -> None:
        if not self._registered.done():
            self._registered.set_result(None)

    async def _supervise(self, description: Description) -> None:
        settings, loop = self._settings, asyncio.get_running_loop()
        target = None if all(settings.choose_kinds(description.is_light).values()) else locate(self._app)
        ours, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, so that Ctrl-C reaches it only through the application.
            supervisor = subprocess.Popen(
                command_for("slotwise._supervisor.embedded", theirs.fileno()),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        channel = Channel(ours)
        runner = Runner(self._app, channel, loop, threads=settings.slots)
        errors: list[BaseException | None] = []
        has_exited = asyncio.Event()

        def on_message(name: str, *arguments: Any) -> None:
            if name == "registered":
                self._note_registration()
            elif name == "logged":
                _logger.log(*arguments)
            elif name == "finished":
                errors.append(arguments[0])
            else:
                getattr(runner, "on_" + name)(*arguments)

        def on_close() -> None:
            supervisor.wait()
            with contextlib.suppress(RuntimeError):
                runner.abandon()
                loop.call_soon_threadsafe(has_exited.set)

        try:
            channel.start(on_message, on_close)
            channel.send(("work", settings, target, description))
            self._channel = channel
            for request in self._stop_requests:
                channel.send(request)
            await has_exited.wait()
        except BaseException:
            self.stop(force=True)
            if self._channel is not None:
                await has_exited.wait()
            raise
        finally:
            channel.close()
        if error := errors[0] if errors else Error(f"the worker's supervisor died with status {supervisor.returncode}"):
            raise error

    @contextlib.contextmanager
    def _stopping_at_signals(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    previous = signal.signal(number, lambda *_: self.stop(force=bool(self._stop_requests)))
                    stack.callback(signal.signal, number, previous)
            yield


async def _call_hooks(hooks: list[Callable[[], object]]) -> None:
    for hook in hooks:
        if inspect.isawaitable(returned := await asyncio.to_thread(hook)):
            await returned
