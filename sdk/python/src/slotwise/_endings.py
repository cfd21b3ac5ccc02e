"""The ways in which an attempt ends other than by returning or failing."""

import enum
from datetime import timedelta


class StopReason(str, enum.Enum):
    """Why a handler was told to stop. Later releases may add members."""

    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"
    GANG_BROKEN = "gang_broken"
    SHUTTING_DOWN = "shutting_down"
    EVICTED = "evicted"
    PREEMPTED = "preempted"
    UNKNOWN = "unknown"

    @classmethod
    def _missing_(cls, value: object) -> "StopReason":
        return cls.UNKNOWN

    def __str__(self) -> str:
        return self.value


class Stopped(Exception):
    """Raised by `Context.raise_if_stopped`."""

    def __init__(self, reason: StopReason) -> None:
        super().__init__(reason)
        self.reason = reason


class GiveUp(Exception):
    """Fails the job for good, whatever attempts it has left."""


class Snooze(Exception):
    """Runs the job again after `delay`, with no attempt used up."""

    def __init__(self, delay: float | timedelta) -> None:
        super().__init__(delay)
        self.seconds = delay.total_seconds() if isinstance(delay, timedelta) else float(delay)


class Backpressure(Exception):
    """Hands the job back with no attempt used up, and pauses the worker until it finishes a job or 5 s pass."""
