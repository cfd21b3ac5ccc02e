"""Chooses the process for each job, and keeps processes warm between jobs."""

import asyncio
import json
import os
from collections.abc import Collection
from typing import Any

from ..._messages import Assignment, Description, Target
from ..hardware.gpus import VISIBLE_DEVICES, cuda_names
from ..settings import Settings
from .child import Child, Units
from .runner_socket import Listener, RunnerSocket

_NO_UNITS: Units = {}
# Ten shares of 0.1 fill a unit, though their sum as floats need not be 1.
_FULL = 1 + 1e-9


class Runners:
    """A child keeps to the units and shares that it was started for, and the shares of a unit's children never pass 1.

    An idle child counts too, since it keeps its memory on the device.
    """

    def __init__(self, settings: Settings, target: Target | None, host: RunnerSocket | None) -> None:
        self.is_light: dict[str, bool] = {}
        self._settings = settings
        self._target = target
        self._host = host
        # Detected units are within the mask already, and CUDA knows them by their names.
        mask = None if settings.detect_gpus else os.environ.get(VISIBLE_DEVICES)
        self._gpus = cuda_names(mask, settings.devices.get("gpu", ()))
        self._children: set[Child] = set()
        self._idle: dict[Child, None] = {}
        self._most_idle = settings.slots + sum(map(len, settings.devices.values()))
        self._waiting: list[Child] = []
        self._shared: Child | None = None
        self._keeps_warm = True

    async def prepare(self, description: Description | None) -> Description:
        """Loads the app in a first child, so that a worker whose app is broken never registers."""
        if description is not None:
            self.is_light = self._settings.choose_kinds(description.is_light)
            if all(self.is_light.values()):
                return description
        # A module may need a GPU to be imported at all.
        first = self._spawn({("gpu", unit): None for unit in list(self._gpus)[:1]})
        loaded = await first.describe()
        self.is_light = self._settings.choose_kinds(loaded.is_light) if description is None else self.is_light
        # With devices, the hooks wait for a job: until then the units may belong to a worker that was taken over.
        if not self._settings.devices:
            first.serve(shared=self._host is None and any(self.is_light.values()), threads=self._settings.slots)
            await first.ready()
        if first.is_shared:
            self._shared = first
        else:
            self._idle[first] = None
        return description or loaded

    def start(self, assignments: list[Assignment], worker: str, listener: Listener) -> dict[int, RunnerSocket]:
        """Sends each assignment to a runner, and returns which."""
        chosen: dict[int, RunnerSocket] = {}
        lists: dict[RunnerSocket, list[tuple[Any, ...]]] = {}
        for assignment in assignments:
            runner = chosen[assignment.id] = self._runner_for(assignment)
            runner.jobs.add(assignment.id)
            # A plain tuple is pickled several times faster.
            lists.setdefault(runner, []).append(tuple(assignment))
        for runner, rows in lists.items():
            runner.listener = listener
            runner.send("run", self._settings.name, worker, rows)
        return chosen

    def keep_none_warm(self) -> None:
        """Frees the memory of devices for the worker that has taken this one over."""
        self._keeps_warm = False
        while self._idle:
            self._idle.popitem()[0].retire()

    async def close(self) -> None:
        for child in self._children:
            child.retire()
        await asyncio.gather(*(child.has_exited.wait() for child in self._children))

    def kill(self) -> None:
        for child in self._children:
            child.kill("the worker is exiting")

    def _runner_for(self, assignment: Assignment) -> RunnerSocket:
        if self.is_light.get(assignment.kind):
            if self._host is not None:
                return self._host
            if assignment.devices is None:
                if self._shared is None or not self._shared.is_usable or self._shared.is_spent:
                    self._shared = self._spawn(_NO_UNITS)
                    self._shared.serve(shared=True, threads=self._settings.slots)
                return self._shared
        devices = json.loads(assignment.devices) if assignment.devices else {}
        shares = json.loads(assignment.shares) if assignment.shares else {}
        units = {(device, unit): shares.get(device) for device, held in devices.items() for unit in held}
        warm = (child for child in reversed(self._idle) if child.units == units and child.is_usable)
        child = next(warm, None) or self._spawn(units)
        self._idle.pop(child, None)
        child.serve(shared=False)
        return child

    def _spawn(self, units: Units) -> Child:
        assert self._target is not None, "only an app whose jobs are all light may lack a target"
        child = Child(self._target, units, self._environment(units), on_change=self._changed)
        self._children.add(child)
        self._waiting.append(child)
        self._start_waiting()
        return child

    def _start_waiting(self) -> None:
        """A child can be in the way after its job has ended: it is warm, or its handler goes on after `complete_in`."""
        for child in list(self._waiting):
            others = [other for other in self._children if other is not child and other.units.keys() & child.units]
            if _fits(child, [other for other in others if other.may_start.is_set()]):
                self._waiting.remove(child)
                child.may_start.set()
                continue
            staying = {other for other in others if other.is_usable}
            for idle in [idle for idle in self._idle if idle in staying]:
                if not _fits(child, staying):
                    staying.remove(idle)
                    self._retire_idle(idle)

    def _retire_idle(self, child: Child) -> None:
        del self._idle[child]
        child.retire()

    def _changed(self, child: Child) -> None:
        if child.has_exited.is_set():
            self._children.discard(child)
            self._idle.pop(child, None)
        elif child.is_spent or not (child.is_shared or self._keeps_warm):
            child.retire()
        elif not child.is_shared:
            self._idle[child] = None
            if len(self._idle) > self._most_idle:
                self._retire_idle(next(iter(self._idle)))
        if self._waiting:
            self._start_waiting()

    def _environment(self, units: Units) -> dict[str, str]:
        declared = self._settings.devices.items()
        devices = {name: held for name, known in declared if (held := [u for u in known if (name, u) in units])}
        environment = {**os.environ, "SLOTWISE_WORKER": self._settings.name, "SLOTWISE_DEVICES": json.dumps(devices)}
        shares = {device: share for (device, _), share in units.items() if share is not None}
        environment["SLOTWISE_SHARES"] = json.dumps(shares)
        if self._gpus:
            environment[VISIBLE_DEVICES] = ",".join(self._gpus[unit] for unit in devices.get("gpu", ()))
            environment.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
        return environment


def _fits(child: Child, others: Collection[Child]) -> bool:
    def taken(unit: tuple[str, str]) -> float:
        shares = (holder.units.get(unit, 0) for holder in (child, *others))
        return sum(1 if share is None else share for share in shares)

    return all(taken(unit) <= _FULL for unit in child.units)
