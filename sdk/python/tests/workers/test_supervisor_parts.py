"""The parts of the supervisor that need no database."""

from pathlib import Path

import pytest

from slotwise._supervisor.hardware.machine import Machine
from slotwise._supervisor.life.log_buffer import LogBuffer


def test_a_log_buffer_keeps_whole_characters_at_both_ends_and_counts_the_rest() -> None:
    buffer = LogBuffer()
    for text in ["start", *["é€"] * 1000, "end"]:
        buffer.append(text)
        buffer.trim(101, keep_start=True)
        assert len(buffer) <= 101
    (head, _), (tail, dropped) = buffer.take()
    assert head.startswith("starté€")
    assert tail.endswith("é€end")
    assert len((head + tail).encode()) + dropped == 5008
    assert buffer.take() == []


@pytest.mark.parametrize(
    ("memberships", "mounts", "files"),
    [
        (
            "0::/a/w",
            "1 1 0:1 / @ rw - cgroup2 cgroup2 rw",
            {
                "a/memory.max": "4096",
                "a/cpu.max": "50000 100000",
                "a/w/memory.max": "max",
                "a/w/cpu.max": "max 100000",
                "a/w/memory.stat": "file 9\nanon 100",
                "a/w/cpu.stat": "usage_usec 5",
            },
        ),
        (
            "2:memory:/pod\n1:cpu,cpuacct:/pod\n0::/",
            "1 1 0:1 /pod @/m rw - cgroup cgroup rw,memory\n2 1 0:2 /pod @/c rw - cgroup cgroup rw,cpu,cpuacct",
            {
                "m/memory.limit_in_bytes": "4096",
                "m/memory.stat": "total_rss 100",
                "c/cpu.cfs_quota_us": "50000",
                "c/cpu.cfs_period_us": "100000",
                "c/cpuacct.usage": "5",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_a_machine_has_the_limits_and_use_of_its_cgroup(
    tmp_path: Path, memberships: str, mounts: str, files: dict[str, str]
) -> None:
    for name, text in {"cgroup": memberships, "mountinfo": mounts.replace("@", str(tmp_path)), **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    machine = Machine(tmp_path)
    assert machine.capacity() == {"cpu": "500m", "memory": "4096"}
    assert machine.usage() == {"cpu": "0m", "memory": "100"}
