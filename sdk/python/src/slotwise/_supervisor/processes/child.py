"""A child process that runs handlers: its start, its output and its end."""

import asyncio
import codecs
import contextlib
import fcntl
import os
import signal
import socket
import sys
from collections.abc import Callable, Mapping

from ..._launch import command_for
from ..._messages import Description, Outcome, Target
from ...errors import Error
from ..waiting import first_of, logger
from .runner_socket import RunnerSocket

Units = Mapping[tuple[str, str], float | None]
"""The share of each unit, by the names of its device and itself. None for one that was asked for whole."""

# A coroutine that is cancelled ends within this, and so keeps its process warm.
_ABORT_WITHIN = 0.25
_SHUTDOWN_HOOKS_WITHIN = 5.0
_LAST_MESSAGES_WITHIN = 1.0
_PIPE_BYTES = 1 << 20


class Child(RunnerSocket):
    def __init__(
        self,
        target: Target,
        units: Units,
        environment: Mapping[str, str],
        *,
        on_change: Callable[["Child"], None],
    ) -> None:
        """Starts once `may_start` is set. `on_change` hears when it falls idle and when it exits."""
        super().__init__()
        self.units = units
        self.is_shared = False
        self.is_usable = True
        self.may_start = asyncio.Event()
        self.has_exited = asyncio.Event()
        self._on_change = on_change
        self._is_serving = False
        self._description: Description | None = None
        self._is_described = asyncio.Event()
        self._is_ready = asyncio.Event()
        self._overdue: set[int] = set()
        self._cause_of_death: str | None = None
        self._group: int | None = None
        self._output: int | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.send("load", target)
        self._life = asyncio.ensure_future(self._live(environment))

    async def describe(self) -> Description:
        await first_of(self._is_described.wait(), self.has_exited.wait())
        if self._description is None:
            raise Error(f"cannot load the app: {self._cause_of_death}")
        return self._description

    def serve(self, *, shared: bool, threads: int = 1) -> None:
        """Has it run the start-up hooks, and then take one job at a time or, if `shared`, many."""
        if not self._is_serving:
            self._is_serving, self.is_shared = True, shared
            self.send("serve", shared, threads)

    async def ready(self) -> None:
        await first_of(self._is_ready.wait(), self.has_exited.wait())
        if not self._is_ready.is_set():
            raise Error(f"cannot start the app: {self._cause_of_death}")

    def retire(self) -> None:
        """Has it run the shutdown hooks and exit."""
        if self.is_usable:
            self.is_usable = False
            self.send("exit")
            patience = _SHUTDOWN_HOOKS_WITHIN if self._is_ready.is_set() else 0
            asyncio.get_running_loop().call_later(patience, self.kill, "the worker no longer needed its process")

    def kill(self, why: str) -> None:
        self.is_usable = False
        self._cause_of_death = self._cause_of_death or why
        self._kill_group()

    def abort(self, assignment: int) -> None:
        super().abort(assignment)
        asyncio.get_running_loop().call_later(_ABORT_WITHIN, self._count_as_overdue, assignment)

    def _count_as_overdue(self, assignment: int) -> None:
        if assignment in self.jobs:
            self._overdue.add(assignment)
            self._kill_if_all_are_overdue()

    def _kill_if_all_are_overdue(self) -> None:
        if self._overdue and self._overdue >= self.jobs:
            self.kill("the handler was told to stop and did not, so its process was killed")

    def on_described(self, description: Description) -> None:
        self._description = description
        self._is_described.set()

    def on_ready(self) -> None:
        self._is_ready.set()

    def on_broken(self, error: str) -> None:
        self.kill(error)

    def on_ended(self, assignment: int, outcome: Outcome) -> None:
        if not self.is_shared:
            self._read_output()
        super().on_ended(assignment, outcome)
        if self._overdue:
            self._overdue.discard(assignment)
            self._kill_if_all_are_overdue()
        if not self.jobs:
            self._on_change(self)

    def on_spent(self) -> None:
        super().on_spent()
        if not self.jobs:
            self._on_change(self)

    def on_completing(self, request: int, assignment: int) -> None:
        self._read_output()
        super().on_completing(request, assignment)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_usable = False
        super().connection_lost(exc)

    async def _live(self, environment: Mapping[str, str]) -> None:
        await self.may_start.wait()
        try:
            if self._cause_of_death is None:
                status = await self._run_process(environment)
                if self._cause_of_death is None:
                    self._cause_of_death = _explain(status)
                    if status or self.jobs:
                        logger.warning("%s", self._cause_of_death)
        except OSError as error:
            self.kill(f"cannot start a process for the handler: {error}")
        self.is_usable = False
        self.has_exited.set()
        self._on_change(self)
        self.fail_jobs(str(self._cause_of_death))

    async def _run_process(self, environment: Mapping[str, str]) -> int:
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as ours:
            with contextlib.ExitStack() as theirs:
                channel, their_channel = socket.socketpair()
                ours.enter_context(channel)
                theirs.enter_context(their_channel)
                output, their_output = _pipe(read_by=ours, written_by=theirs)
                their_lifeline, _ = _pipe(read_by=theirs, written_by=ours)
                process = await asyncio.create_subprocess_exec(
                    *command_for("slotwise._runner.child", their_channel.fileno()),
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=their_output,
                    stderr=their_output,
                    pass_fds=(their_channel.fileno(), their_lifeline),
                    env=environment,
                    start_new_session=True,
                )
                self._group = process.pid
                _kill_group_when_closed(their_lifeline, process.pid)
            if self._cause_of_death is not None:
                self._kill_group()
            os.set_blocking(output, False)
            self._output = output
            loop.add_reader(output, self._read_output)
            await self.connect(channel)
            status = await process.wait()
            self.is_usable = False
            self._kill_group()
            self._group = None
            await first_of(self.is_disconnected.wait(), timeout=_LAST_MESSAGES_WITHIN)
            self._read_output()
            loop.remove_reader(output)
            self._output = None
            self.disconnect()
            await self.is_disconnected.wait()
            return status

    def _kill_group(self) -> None:
        if self._group is not None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGKILL)

    def _read_output(self) -> None:
        """Takes all that the pipe holds. It belongs to the job of a child that runs one at a time."""
        if self._output is None:
            return
        try:
            data = os.read(self._output, _PIPE_BYTES)
        except BlockingIOError:
            return
        if not data:
            asyncio.get_running_loop().remove_reader(self._output)
        elif self.jobs and not self.is_shared:
            self.on_log(next(iter(self.jobs)), self._decoder.decode(data))
        else:
            with contextlib.suppress(OSError):
                sys.stderr.buffer.write(data)
                sys.stderr.flush()


def _pipe(*, read_by: contextlib.ExitStack, written_by: contextlib.ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    read_by.callback(os.close, reading)
    written_by.callback(os.close, writing)
    return reading, writing


def _kill_group_when_closed(pipe: int, group: int) -> None:
    """Has Linux kill the group when the supervisor's end closes, so that no code has to run in either process."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
            fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _explain(status: int) -> str:
    if status >= 0:
        return f"the handler's process exited with status {status}"
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
    return f"the handler's process was killed by {name}{hint}"
