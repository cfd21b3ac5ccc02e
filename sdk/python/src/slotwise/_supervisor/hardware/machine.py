"""The cpu and memory of this machine, or of the container or service that the worker runs in."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path, PurePosixPath


class Machine:
    """Reads cgroups of either version. Without them it has the machine's totals, and measures no use."""

    def __init__(self, proc: Path = Path("/proc/self")) -> None:
        memberships, mounts = _read(proc / "cgroup"), _read(proc / "mountinfo")
        self._memory = _groups("memory", memberships, mounts)
        self._cpu = _groups("cpu", memberships, mounts)
        self._cpu_accounting = _groups("cpuacct", memberships, mounts)[:1]
        self._last_reading: tuple[float, float] | None = None

    def capacity(self) -> dict[str, str]:
        cores: list[float] = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
        for group in self._cpu:
            limit = _numbers([group], "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            if len(limit) == 2:
                cores.append(limit[0] / limit[1])
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        memory = min([total, *_numbers(self._memory, "memory.max", "memory.limit_in_bytes")])
        return {"cpu": _millicores(min(cores)), "memory": str(memory)}

    def usage(self) -> dict[str, str]:
        """The memory is without caches, and the cpu is the mean since the last call."""
        usage = {}
        if memory := _statistics(self._memory, "memory.stat", "anon", "total_rss"):
            usage["memory"] = str(memory[0])
        used = [nanoseconds / 1e9 for nanoseconds in _numbers(self._cpu_accounting, "cpuacct.usage")]
        used += [microseconds / 1e6 for microseconds in _statistics(self._cpu_accounting, "cpu.stat", "usage_usec")]
        if used:
            now = time.monotonic()
            before, then = self._last_reading or (used[0], now - 1)
            usage["cpu"] = _millicores(max(0, used[0] - before) / (now - then))
            self._last_reading = used[0], now
        return usage


def _groups(controller: str, memberships: str, mounts: str) -> list[Path]:
    """The directory of the process's own group, and then of each above it that can be seen."""
    paths = {name: path for line in memberships.splitlines() for _, names, path in [line.split(":", 2)]
             for name in names.split(",")}  # fmt: skip
    # Where both versions are mounted, a controller belongs to the first if that has it.
    is_first_version = controller in paths
    path = PurePosixPath(paths.get(controller) or paths.get("", ""))
    # The last, since a later mount hides an earlier one.
    for line in reversed(mounts.splitlines()):
        fields = [field.replace("\\040", " ").replace("\\134", "\\") for field in line.split(" ")]
        root, mounted_at, filesystem, options = fields[3], fields[4], fields[-3], fields[-1].split(",")
        is_wanted = filesystem == "cgroup" and controller in options if is_first_version else filesystem == "cgroup2"
        if is_wanted and path.is_relative_to(root) and ".." not in path.parts:
            below = path.relative_to(root)
            return [Path(mounted_at, group) for group in (below, *below.parents)]
    return []


def _numbers(groups: Iterable[Path], *files: str) -> list[int]:
    """Leaves out "max" and -1, which mean no limit."""
    return [int(word) for group in groups for file in files for word in _read(group / file).split() if word.isdigit()]


def _statistics(groups: Iterable[Path], file: str, *names: str) -> list[int]:
    lines = (line.split() for group in groups for line in _read(group / file).splitlines())
    return [int(words[1]) for words in lines if words[0] in names]


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""


def _millicores(cores: float) -> str:
    return f"{int(cores * 1000)}m"
