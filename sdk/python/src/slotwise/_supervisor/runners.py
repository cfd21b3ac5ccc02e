"""Chooses the process for each job, and keeps processes warm between jobs."""

import asyncio
import json
import os
from typing import Any

from .._messages import Assignment, Description, Target
from .child import Child, Units
from .gpus import VISIBLE_DEVICES, cuda_names
from .peer import Listener, Peer
from .settings import Settings

_NO_UNITS: Units = frozenset()


class Runners:
    """A child keeps to the units that it was started for, and no two children share a unit.

    So a worker has at most one child for each slot and each unit, and one that light jobs share.
    """

    def __init__(self, settings: Settings, target: Target | None, host: Peer | None) -> None:
        self.is_light: dict[str, bool] = {}
        self._settings = settings
        self._target = target
        self._host = host
        self._gpus = cuda_names(os.environ.get(VISIBLE_DEVICES), settings.devices.get("gpu", ()))
        self._children: set[Child] = set()
        self._idle: dict[Child, None] = {}
        self._shared: Child | None = None
        self._keeps_warm = True

    async def prepare(self, description: Description | None) -> Description:
        """Loads the app in a first child, so that a worker whose app is broken never registers."""
        if description is not None:
            self.is_light = self._settings.choose_kinds(description.is_light)
            if all(self.is_light.values()):
                return description
        # A module may need a GPU to be imported at all.
        first = self._spawn(frozenset(("gpu", unit) for unit in list(self._gpus)[:1]))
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

    def start(self, assignments: list[Assignment], worker: str, listener: Listener) -> dict[int, Peer]:
        """Sends each assignment to a runner, and returns which."""
        chosen: dict[int, Peer] = {}
        lists: dict[Peer, list[tuple[Any, ...]]] = {}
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

    def _runner_for(self, assignment: Assignment) -> Peer:
        if self.is_light.get(assignment.kind):
            if self._host is not None:
                return self._host
            if assignment.devices is None:
                if self._shared is None or not self._shared.is_usable or self._shared.is_spent:
                    self._shared = self._spawn(_NO_UNITS)
                    self._shared.serve(shared=True, threads=self._settings.slots)
                return self._shared
        devices = json.loads(assignment.devices) if assignment.devices else {}
        units = frozenset((device, unit) for device, held in devices.items() for unit in held)
        warm = (child for child in reversed(self._idle) if child.units == units and child.is_usable)
        child = next(warm, None) or self._spawn(units)
        self._idle.pop(child, None)
        child.serve(shared=False)
        return child

    def _spawn(self, units: Units) -> Child:
        assert self._target is not None, "only an app whose jobs are all light may lack a target"
        overlapping = [child for child in self._children if child.units & units]
        for child in overlapping:
            # One whose handler still runs, as after `complete_in`, is retired when that ends.
            if not child.jobs:
                child.retire()
        child = Child(self._target, units, self._environment(units), after=overlapping, on_change=self._changed)
        self._children.add(child)
        return child

    def _changed(self, child: Child) -> None:
        if child.has_exited.is_set():
            self._children.discard(child)
            self._idle.pop(child, None)
        elif child.is_spent:
            child.retire()
        elif not child.is_shared:
            is_awaited = bool(child.units) and any(
                other is not child and other.units & child.units for other in self._children
            )
            if self._keeps_warm and not is_awaited:
                self._idle[child] = None
            else:
                child.retire()

    def _environment(self, units: Units) -> dict[str, str]:
        declared = self._settings.devices.items()
        devices = {name: held for name, known in declared if (held := [u for u in known if (name, u) in units])}
        environment = {**os.environ, "SLOTWISE_WORKER": self._settings.name, "SLOTWISE_DEVICES": json.dumps(devices)}
        if self._gpus:
            environment[VISIBLE_DEVICES] = ",".join(self._gpus[unit] for unit in devices.get("gpu", ()))
            environment.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
        return environment
