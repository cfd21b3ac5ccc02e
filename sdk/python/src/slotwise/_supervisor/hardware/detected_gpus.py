"""The machine's GPUs and their use, as `slotwise gpus` finds them."""

import asyncio
import contextlib
import dataclasses
import json
from asyncio.subprocess import DEVNULL, PIPE

from ..._binary import find_binary
from ...errors import Error
from ..settings import Settings
from ..waiting import cancel, first_of, logger

_EXIT_WITHIN = 1.0
_LONGEST_LINE = 1 << 20


class DetectedGpus:
    def __init__(self) -> None:
        self.usage: dict[str, str] = {}
        self._process: asyncio.subprocess.Process | None = None
        self._following: list[asyncio.Task[None]] = []

    async def add_to(self, settings: Settings) -> Settings:
        """What the settings say wins. With `report_usage`, `usage` is kept current until `close`."""
        command = [find_binary("detecting GPUs"), "gpus", "--json", "--log-level=off"]
        command += ["--watch"] if settings.report_usage else []
        try:
            # In a session of its own, Ctrl-C does not reach it. It ends when its output is closed.
            process = self._process = await asyncio.create_subprocess_exec(
                *command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, start_new_session=True, limit=_LONGEST_LINE
            )
        except OSError as error:
            raise Error(f"cannot run {command[0]} to detect GPUs: {error}") from error
        assert process.stdout is not None
        line = await process.stdout.readline()
        if not line:
            raise Error(await _failure_of(process))
        found = json.loads(line)
        for warning in found["warnings"]:
            logger.warning("%s", warning)
        if settings.report_usage:
            self.usage = found["usage"]
            self._following.append(asyncio.create_task(self._follow(process)))
        return dataclasses.replace(
            settings,
            devices={**settings.devices, **found["devices"]},
            device_memory={**found["device_memory"], **settings.device_memory},
            labels={**found["labels"], **settings.labels},
        )

    async def close(self) -> None:
        await cancel(self._following)
        if self._process is not None:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()
            await first_of(self._process.communicate(), timeout=_EXIT_WITHIN)

    async def _follow(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout is not None
        async for line in process.stdout:
            self.usage = json.loads(line)["usage"]
        self.usage = {}
        logger.warning("the use of the GPUs is no longer reported: %s", await _failure_of(process))


async def _failure_of(process: asyncio.subprocess.Process) -> str:
    _, written = await process.communicate()
    complaint = written.decode(errors="replace").strip().removeprefix("error: ")
    if process.returncode == 1 and complaint:
        return complaint
    return f"`slotwise gpus` ended with status {process.returncode}" + (f": {complaint}" if complaint else "")
